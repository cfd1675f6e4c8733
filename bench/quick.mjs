// Times --quick on the fleet beside the engine's floor, and beside a loop of `docker run … find`.
import { fleet } from './fleets.mjs';
import { containersOf, floor } from './floor.mjs';
import { audit, beside, holdBeside, sideBySide, timed } from './measure.mjs';

export default async function quick() {
  const images = await fleet(50);
  const loop = 'for image; do docker run --rm --network none "$image" find /tmp /var/tmp -type f; done';
  const [ours, bound] = await sideBySide(
    () => audit(['--quick', ...images]),
    () => floor(images, containersOf),
  );
  holdBeside('--quick on 50 images', [ours, bound], 'the engine alone', { target: 1.25, limit: 1.45 });
  console.log(`     ${beside(ours, 'the shell loop', await timed('sh', ['-ec', loop, 'sh', ...images]))}`);
}
