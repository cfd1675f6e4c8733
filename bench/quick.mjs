// Times --quick on the fleet, beside a loop of `docker run … find` and beside version 0.1. The engine bounds it: on
// Docker 28.5 the audit has 1.4 s of the machine's 17 s of CPU.
import { fleet } from './fleets.mjs';
import { audit, seconds, sideBySide, timed, verdict } from './measure.mjs';
import { buildRelease } from './released.mjs';

export default async function quick() {
  const images = await fleet(50);
  const loop = 'for image; do docker run --rm --network none "$image" find /tmp /var/tmp -type f; done';
  const project = buildRelease();
  const [theirs, ours, released] = await sideBySide(
    () => timed('sh', ['-ec', loop, 'sh', ...images]),
    () => audit(['--quick', ...images]),
    () => audit(['--quick', ...images], { project }),
  );
  const ratio = theirs.seconds / ours.seconds;
  verdict(
    '--quick on 50 images',
    `${seconds(ours)}, the shell loop ${seconds(theirs)}: ${ratio.toFixed(2)} times as fast`,
    ratio >= 1.5,
  );
  verdict('the same', `version 0.1 ${seconds(released)}`, ours.seconds <= released.seconds);
}
