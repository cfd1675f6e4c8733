// The images of the benchmarks. They stay in the engine as cleanroom-bench/*, so a second run starts at once.
import { randomBytes } from 'node:crypto';
import { createReadStream, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { ensurePrograms } from '../scripts/lib/host-tools.mjs';
import { buildImage } from '../scripts/lib/samples.mjs';
import { docker } from '../test/support/images.js';
import { newFolder, timed } from './measure.mjs';

export async function unlessPresent(name, make) {
  await docker.getImage(name).inspect().catch(make);
  return name;
}

export async function importTar(name, file) {
  await text(await docker.importImage(createReadStream(file), { repo: name, changes: 'CMD ["bash"]' }));
  rmSync(file);
}

export function debianImage(name, packages) {
  return unlessPresent(name, async () => {
    ensurePrograms({ mmdebstrap: 'mmdebstrap' });
    const file = join(newFolder(), 'root.tar');
    await timed('mmdebstrap', ['--variant=minbase', `--include=${packages}`, 'bookworm', file]);
    await importTar(name, file);
  });
}

export const debianBase = () => debianImage('cleanroom-bench/debian', 'gcc,g++,libc6-dev,make,git,python3');

/** Images that share the Debian base and add 2 MB each. */
export async function fleet(count) {
  const base = await debianBase();
  const names = Array.from({ length: count }, (_, index) => `cleanroom-bench/task-${index}`);
  const build = (name) => {
    const folder = newFolder();
    writeFileSync(join(folder, 'Dockerfile'), `FROM ${base}\nCOPY data /workspace/\n`);
    writeFileSync(join(folder, 'data'), randomBytes(2e6));
    return buildImage(folder, name);
  };
  return pLimit(2).map(names, (name) => unlessPresent(name, () => build(name)));
}
