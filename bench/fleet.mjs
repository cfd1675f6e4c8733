// Audits images that share a Debian base with gcc, git and Python, beside `trivy image --scanners secret`. It also
// times the export with only the digests that an audit needs, as a floor. The pipes to openssl add a little to that.
//
// The engine bounds it. For one image on Docker 20.10 the floor is 5.0 s, about trivy's whole scan, and the engine
// stages the export for about 3 s before its first byte. For the cold fleet the target leaves 20 s of CPU there, while
// in a run of 17 s the engine and its containers take 19 s of CPU and the audit 10 s. On Docker 28.5 it leaves 24 s,
// while in a run of 21 s they take 26 s and 12 s.
//
// To list a container's changes the engine walks its whole image, which the audit skips for a container that wrote
// nothing. On the containerd store it can tell so only as root on the engine's machine, with runc. With the walks, the
// cold fleet takes 39 s there.
import { which } from '../scripts/lib/host-tools.mjs';
import { fleet } from './fleets.mjs';
import { audit, newFolder, seconds, sideBySide, timed, verdict } from './measure.mjs';

const OFFLINE = '--disable-telemetry --skip-version-check --offline-scan --skip-db-update';

function trivy(images, cache = newFolder()) {
  const scan = `trivy image --quiet --image-src docker --scanners secret --cache-dir ${cache} ${OFFLINE} "$image"`;
  return timed('unshare', ['-n', 'sh', '-ec', `for image; do ${scan}; done`, 'sh', ...images]);
}

/** What no audit can do without: the export, its layers' SHA-256, and its files' SHA-256 and git ids, side by side. */
function exportAndDigests(images) {
  const script = 'docker save "$@" | tee >(openssl sha256) >(openssl sha256) | openssl sha1';
  return timed('bash', ['-o', 'pipefail', '-c', script, 'bash', ...images]);
}

function compare(what, target, ours, theirs, floor) {
  const ratio = theirs.seconds / ours.seconds;
  const cost = `${seconds(ours)}, ${ours.cpuSeconds.toFixed(0)} s of CPU and ${ours.megabytes} MB`;
  const bound = floor ? `. The export and its digests alone: ${seconds(floor)}` : '';
  verdict(what, `${cost}, trivy ${seconds(theirs)}: ${ratio.toFixed(1)} times as fast${bound}`, ratio >= target);
}

export default async function againstTrivy() {
  if (!which('trivy')) return verdict('beside trivy', 'not measured: put trivy on PATH (conda-forge has it)', false);
  const images = await fleet(50);
  const one = images.slice(0, 1);
  compare(
    'one image, cold',
    1,
    ...(await sideBySide(
      () => audit(one),
      () => trivy(one),
      () => exportAndDigests(one),
    )),
  );
  const [cache, trivyCache] = [newFolder(), newFolder()];
  const [cold, floor] = await sideBySide(
    () => audit(images),
    () => exportAndDigests(images),
  );
  // One run of trivy over the fleet takes minutes, so it is not repeated.
  compare('50 images, cold', 18, cold, await trivy(images, trivyCache), floor);
  await audit(['--no-start', ...images], { cache });
  const warm = await sideBySide(
    () => audit(['--no-start', ...images], { cache }),
    () => trivy(images, trivyCache),
  );
  compare('50 images, warm, --no-start', 5, ...warm);
}
