import { textsOf } from '../checks/secret-texts.js';
import { Spool } from '../content/spool.js';
import { orGap } from '../model/errors.js';
import type { ImageReport } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import { Deadline } from '../model/time.js';
import { buildImageReport } from '../report/image-report.js';
import { applyContainerFiles } from '../tree/container-files.js';
import { FileTree } from '../tree/file-tree.js';
import { View } from '../tree/view.js';
import { judge, unexaminedOutcome } from './judge.js';
import { type ImageContext, launchAndObserve } from './probe-image.js';
import type { RunContext } from './run-context.js';

export async function auditImage(spec: TargetSpec, run: RunContext): Promise<ImageReport> {
  const outcome = unexaminedOutcome(spec);
  const { gaps } = outcome;
  const context: ImageContext = {
    run,
    deadline: new Deadline(run.options.timeout, run.signal),
    spool: new Spool(),
    gaps,
  };
  let { redactor } = run;
  await orGap(gaps, { probe: 'image' }, async () => {
    const { puller } = await run.engine();
    const opened = await puller.acquire(spec.image, spec.platform, context.deadline);
    const image = opened.info;
    const user = spec.user ?? (image.config.User || 'root');
    Object.assign(outcome, { image, user });
    const scope = { imageId: image.imageId, watch: spec.watch, user, memory: ['/dev/shm'], withLayers: false };
    const runtime = await orGap(gaps, { probe: 'container' }, () =>
      launchAndObserve({ spec, image, scope, env: [] }, context),
    );
    const tree = new FileTree();
    if (runtime) applyContainerFiles(tree, runtime.files, 0);
    redactor = redactor.learning(textsOf(image, runtime));
    judge(
      { spec, image, view: new View(tree, user), runtime, values: run.values, redactArgv: redactor.argv },
      run.mode,
      outcome,
    );
    await puller.release(spec.image, opened);
  });
  context.spool.close();
  return buildImageReport(outcome, redactor, run.policy);
}
