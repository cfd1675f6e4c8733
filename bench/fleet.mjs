// Audits images that share a Debian base with gcc, git and Python, beside the engine's floor and beside
// `trivy image --scanners secret`. Each cold audit runs as root, who reads layers from the engine's storage, and again
// with that storage hidden, as it is for a member of the docker group.
//
// The second cannot meet the targets on two cores. Docker 20.10 stages an export for 3 s before its first byte, and
// trivy ends 2 s after that, since it passes over most files. The audit needs 6 s of CPU to read them all. Of that, the
// layer's SHA-256, the files' SHA-256 and their git ids take about 0.4 s each, and checks compare any file by both of
// the latter. On Docker 28.5 the export alone takes 4 s of CPU.
//
// To list a container's changes the engine walks its whole image, which the audit skips for a container that wrote
// nothing. On the containerd store it can tell so only as root on the engine's machine, with runc.
import { fromCondaForge } from '../scripts/lib/harnesses.mjs';
import { which } from '../scripts/lib/host-tools.mjs';
import { docker } from '../test/support/images.js';
import { fleet } from './fleets.mjs';
import { containersOf, exportOf, floor } from './floor.mjs';
import { audit, beside, holdBeside, IS_ROOT, newFolder, sideBySide, skipped, timed } from './measure.mjs';

const OFFLINE = '--disable-telemetry --skip-version-check --offline-scan --skip-db-update';

/** In times the other's time. The limits are as root, and with the storage hidden. */
const BOUNDS = {
  classic: { fleet: { target: 1.25, limits: [1.45, 1.95] }, one: { target: 1, limits: [1.15, 1.7] } },
  containerd: { fleet: { target: 1.25, limits: [1.25, 3.1] }, one: { target: 0.83, limits: [0.83, 1.2] } },
};

const storeOf = async () => (/containerd/.test((await docker.info()).DriverStatus) ? 'containerd' : 'classic');

/** Returns the first of the audits. */
async function holdCold(what, images, other, name, { target, limits }) {
  const ways = [
    ...(IS_ROOT ? [{ how: 'as root', limit: limits[0] }] : []),
    { how: "without the engine's storage", limit: limits[1], hidesStorage: true },
  ];
  const [theirs, ...ours] = await sideBySide(other, ...ways.map((way) => () => audit(images, way)));
  for (const [at, { how, limit }] of ways.entries())
    holdBeside(`${what}, cold, ${how}`, [ours[at], theirs], name, { target, limit });
  return ours[0];
}

async function besideTrivy(program, images, cold, bounds) {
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
  await holdCold('one image', one, () => trivy(one), 'trivy', bounds.one);
}

export default async function coldFleet() {
  const [images, bounds] = [await fleet(50), BOUNDS[await storeOf()]];
  const engineAlone = () => floor(images, containersOf, exportOf);
  const cold = await holdCold('50 images', images, engineAlone, 'the engine alone', bounds.fleet);
  const trivy = which('trivy') ?? (which('micromamba') && fromCondaForge('trivy', '0.70.0'));
  return trivy ? besideTrivy(trivy, images, cold, bounds) : skipped('beside trivy', 'it needs trivy or micromamba');
}
