// Large honest images, made of public packages: they should give no error and few warnings.
import { join } from 'node:path';
import { which } from '../scripts/lib/host-tools.mjs';
import { brief } from '../scripts/lib/samples.mjs';
import { debianImage, importTar, unlessPresent } from './fleets.mjs';
import { audit, newFolder, seconds, skipped, timed, verdict } from './measure.mjs';

const DEBIAN =
  'gcc,libc6-dev,git,python3-pip,python3-venv,libpython3.11-testsuite,python3-tornado,python3-future,nodejs,npm,default-jdk-headless,maven,golang-go,cargo';
const NPM =
  'npm webpack typescript eslint jest next react express aws-sdk @aws-sdk/client-s3 firebase-admin mongodb pg ssh2 node-forge jsonwebtoken request crypto-browserify openai';
const CONDA =
  'python=3.11 pip numpy scipy pandas scikit-learn matplotlib-base boto3 moto google-cloud-storage azure-storage-blob azure-identity huggingface_hub openai anthropic paramiko sqlalchemy tornado twisted go-nocgo nodejs';

/** An image of one folder, which the script fills. */
function installedImage(name, script) {
  return unlessPresent(name, async () => {
    const [root, file] = [newFolder(), join(newFolder(), 'root.tar')];
    await timed('sh', ['-ec', `cd ${root}; ${script}; tar -cf ${file} .; rm -r ${root}`]);
    await importTar(name, file);
  });
}

const IMAGES = [
  () => debianImage('cleanroom-bench/noise-debian', DEBIAN),
  () => installedImage('cleanroom-bench/noise-npm', `npm install --prefix app --ignore-scripts --no-audit ${NPM}`),
  () =>
    which('micromamba') &&
    installedImage('cleanroom-bench/noise-conda', `micromamba create -qy -p ./opt/conda -c conda-forge ${CONDA}`),
];

export default async function noise() {
  for (const make of IMAGES) {
    const name = await make();
    if (!name) {
      skipped('conda-forge packages', 'they need micromamba');
      continue;
    }
    const run = await audit(['--no-start', name], { codes: [0, 1, 3] });
    const [{ status, findings, gaps, examined }] = run.report.images;
    verdict(
      name,
      `${examined.files} files, ${Math.round(examined.bytes / 1e6)} MB, ${seconds(run)}: ${findings.length} findings, ${gaps.length} gaps`,
      status === 'passed',
    );
    for (const finding of findings) console.log(`       ${brief(finding)}: ${finding.message}`);
    for (const { path, reason } of gaps) console.log(`       gap ${path}: ${reason}`);
  }
}
