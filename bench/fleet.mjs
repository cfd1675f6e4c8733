// Audits images that share a Debian base with gcc, git and Python, beside the engine's floor and beside
// `trivy image --scanners secret`.
//
// Docker 20.10 stages an export for 3.4 s before its first byte, and trivy ends about 1.5 s after that, since it passes
// over most files. The audit needs 6 s of CPU to read them all. Of that, the layer's SHA-256, the files' SHA-256 and
// their git ids take about a twentieth each. On Docker 28.5, and for the cold fleet, the engine keeps both cores busy,
// so half of the audit's CPU time adds to the floor.
//
// To list a container's changes the engine walks its whole image, which the audit skips for a container that wrote
// nothing. On the containerd store it can tell so only as root on the engine's machine, with runc. With the walks, the
// cold fleet takes about twice as long there.
import { fromCondaForge } from '../scripts/lib/harnesses.mjs';
import { which } from '../scripts/lib/host-tools.mjs';
import { docker } from '../test/support/images.js';
import { fleet } from './fleets.mjs';
import { containersOf, exportOf, floor } from './floor.mjs';
import { audit, beside, holdBeside, newFolder, sideBySide, skipped, timed } from './measure.mjs';

const OFFLINE = '--disable-telemetry --skip-version-check --offline-scan --skip-db-update';
const ONE = { classic: { target: 1, limit: 1.7 }, containerd: { target: 0.83, limit: 1.2 } };

const hasContainerdStore = async () => JSON.stringify((await docker.info()).DriverStatus).includes('containerd');

async function besideTrivy(program, images, cold) {
  const trivy = (some, cache = newFolder()) => {
    const scan = `"$0" image --quiet --image-src docker --scanners secret --cache-dir ${cache} ${OFFLINE} "$image"`;
    return timed('unshare', ['-n', 'sh', '-ec', `for image; do ${scan}; done`, program, ...some]);
  };
  const [cache, trivyCache, one] = [newFolder(), newFolder(), images.slice(0, 1)];
  console.log(`     ${beside(cold, 'trivy', await trivy(images, trivyCache))}`);
  await audit(['--no-start', ...images], { cache });
  const warm = await sideBySide(
    () => audit(['--no-start', ...images], { cache }),
    () => trivy(images, trivyCache),
  );
  holdBeside('50 images, warm, --no-start', warm, 'trivy', { target: 0.2, limit: 0.2 });
  const alone = await sideBySide(
    () => audit(one),
    () => trivy(one),
  );
  holdBeside('one image, cold', alone, 'trivy', (await hasContainerdStore()) ? ONE.containerd : ONE.classic);
}

export default async function coldFleet() {
  const images = await fleet(50);
  const [cold, bound] = await sideBySide(
    () => audit(images),
    () => floor(images, containersOf, exportOf),
  );
  holdBeside('50 images, cold', [cold, bound], 'the engine alone', { target: 1.25, limit: 1.75 });
  const trivy = which('trivy') ?? (which('micromamba') && fromCondaForge('trivy', '0.70.0'));
  return trivy ? besideTrivy(trivy, images, cold) : skipped('beside trivy', 'it needs trivy or micromamba');
}
