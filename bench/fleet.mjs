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
