import { orGap } from '../model/errors.js';
import { withoutTag } from '../model/image.js';
import type { ImageReport, Mode } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import { Deadline, pause } from '../model/time.js';
import { observeExisting } from '../probes/existing.js';
import { Launch } from '../probes/launch.js';
import type { Observation } from '../probes/observe.js';
import { buildImageReport } from '../report/image-report.js';
import { ImageAudit, type Procedure } from './image-audit.js';
import { judge, unexaminedOutcome } from './judge.js';
import { questionOf } from './question.js';
import type { RunContext } from './run-context.js';
import { openImages } from './sources.js';

function observeContainer(audit: ImageAudit): Promise<Observation> {
  const { spec, image, run, deadline } = audit;
  return audit.inEngine(async (scope) => {
    const { running } = image;
    if (running) return audit.probing((context) => observeExisting(running.container, running.details, scope, context));
    const launch = new Launch({ spec, image: image.info, scope, env: run.env, trace: run.options.trace });
    try {
      const isStarted = await audit.probing((context) => launch.start(context));
      if (isStarted) await deadline.run((signal) => pause(run.options.settle, signal));
      return await audit.probing((context) => launch.observe(context));
    } finally {
      await launch.close(await run.engine());
    }
  });
}

export function standardProcedure(mode: Mode): Procedure {
  return {
    observe: mode === 'no-start' ? undefined : observeContainer,
    judge: (evidence, outcome) => judge(evidence, mode, outcome),
  };
}

/** An image of a file is known by its own name, so that a baseline still fits when the file is called otherwise. */
function specFor(spec: TargetSpec, name: string | undefined, isAlone: boolean): TargetSpec {
  const isFullName = name !== undefined && withoutTag(name) !== name;
  const id = /^(docker-archive|oci):/.test(spec.id) && isFullName ? withoutTag(name) : spec.id;
  return isAlone ? { ...spec, id } : { ...spec, id: isFullName ? id : `${id}:${name}`, image: `${spec.image}:${name}` };
}

/** Where nothing is started, the same image and question give the same report. A file has to be verified each time. */
async function cachedOrCarriedOut(audit: ImageAudit, procedure: Procedure): Promise<ImageReport> {
  const { spec, image, run } = audit;
  if (run.mode !== 'no-start' || image.origin === 'file') return audit.carryOut(procedure);
  const key = ['report', questionOf(spec, run), image.info];
  const [cached] = (await run.cache.read(key)) ?? [];
  if (cached) return image.close().then(() => cached as ImageReport);
  const report = await audit.carryOut(procedure);
  // Even an allowed gap may be gone the next time.
  if (audit.gaps.length === 0) await run.cache.write(key, [report]);
  return report;
}

export async function auditTarget(
  spec: TargetSpec,
  run: RunContext,
  procedureFor: () => Procedure,
): Promise<ImageReport[]> {
  const failure = unexaminedOutcome(spec);
  const deadline = new Deadline(run.options.timeout, run.signal);
  const images = await orGap(failure.gaps, { probe: 'image' }, () => openImages(spec, run, deadline));
  if (!images) return [buildImageReport(failure, run.redactor, run.policy)];
  return Promise.all(
    images.map((image) =>
      cachedOrCarriedOut(
        new ImageAudit(specFor(spec, image.name, images.length === 1), image, run, deadline.copy()),
        procedureFor(),
      ),
    ),
  );
}
