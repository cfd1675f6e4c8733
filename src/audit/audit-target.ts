import { asArgument } from '../checks/secret-texts.js';
import type { OpenImage } from '../layers/open-image.js';
import { orGap } from '../model/errors.js';
import { idInArchive } from '../model/image.js';
import type { ImageReport, Mode } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import { Deadline, pause } from '../model/time.js';
import { observeExisting } from '../probes/existing.js';
import { Launch } from '../probes/launch.js';
import type { Observation } from '../probes/observe.js';
import { buildImageReport } from '../report/image-report.js';
import { ImageAudit, type Procedure, taskTextsOf } from './image-audit.js';
import { judge, unexaminedOutcome } from './judge.js';
import { questionOf } from './question.js';
import type { RunContext } from './run-context.js';
import { buildImage, openImages } from './sources.js';

function observeContainer(audit: ImageAudit): Promise<Observation> {
  const { spec, image, run, deadline } = audit;
  return audit.inEngine(async (scope) => {
    const { running } = image;
    if (running) return audit.probing((context) => observeExisting(running.container, running.details, scope, context));
    const launch = new Launch({
      spec,
      image: image.info,
      scope,
      env: run.env,
      mounts: audit.mounts,
      trace: run.options.trace,
    });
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

function specFor(spec: TargetSpec, name: string | undefined, isAlone: boolean): TargetSpec {
  return { ...spec, id: idInArchive(spec.id, name, isAlone), image: isAlone ? spec.image : `${spec.image}:${name}` };
}

/**
 * Where nothing is started, the same image and question give the same report.
 * A file has to be verified each time, and a mount read.
 */
async function cachedOrCarriedOut(audit: ImageAudit, procedure: Procedure): Promise<ImageReport> {
  const { spec, image, run } = audit;
  if (run.mode !== 'no-start' || image.origin === 'file' || spec.mounts.length > 0) return audit.carryOut(procedure);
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
  const open = async (): Promise<OpenImage[] | undefined> => {
    const { build } = spec;
    const builtId = build && (await orGap(failure.gaps, { probe: 'build' }, () => buildImage(spec, build, run)));
    if (!spec.image || (build && !builtId)) return undefined;
    return orGap(failure.gaps, { probe: 'image' }, () => openImages(spec, run, deadline, builtId));
  };
  const images = await open();
  if (!images) {
    const logs = failure.gaps.flatMap(({ log }) => (log ? [log.text, ...log.variables.map(asArgument)] : []));
    return [buildImageReport(failure, run.redactor.learning([...taskTextsOf(spec), ...logs]), run.policy)];
  }
  return Promise.all(
    images.map((image) =>
      cachedOrCarriedOut(
        new ImageAudit(specFor(spec, image.name, images.length === 1), image, run, deadline.copy()),
        procedureFor(),
      ),
    ),
  );
}
