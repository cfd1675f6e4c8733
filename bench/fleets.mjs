// The images of the benchmarks. They stay in the engine as cleanroom-bench/*, so a second run starts at once.
import { randomBytes } from 'node:crypto';
import { createReadStream, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { ensurePrograms } from '../scripts/lib/host-tools.mjs';
import { docker } from '../test/support/images.js';
import { digest, tarOf } from '../test/support/tars.js';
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

const debianBase = () => debianImage('cleanroom-bench/debian', 'gcc,g++,libc6-dev,make,git,python3');

/** Images that share the Debian base and add 2 MB each. The engine has the base, so each archive leaves it out. */
export async function fleet(count) {
  const { RootFS, Architecture } = await docker.getImage(await debianBase()).inspect();
  const names = Array.from({ length: count }, (_, index) => `cleanroom-bench/task-${index}`);
  const load = async (name) => {
    const layer = await tarOf({ 'workspace/': {}, 'workspace/data': randomBytes(2e6) });
    const rootfs = { type: 'layers', diff_ids: [...RootFS.Layers, digest(layer)] };
    const history = [{ created_by: 'ADD debian.tar /' }, { created_by: 'COPY data /workspace/' }].map((step) => ({
      ...step,
      created: new Date(),
    }));
    const archive = await tarOf({
      'own.tar': layer,
      'config.json': JSON.stringify({
        os: 'linux',
        architecture: Architecture,
        config: { Cmd: ['bash'] },
        rootfs,
        history,
      }),
      'manifest.json': JSON.stringify([
        { Config: 'config.json', RepoTags: [`${name}:latest`], Layers: ['base.tar', 'own.tar'] },
      ]),
    });
    await text(await docker.loadImage(Readable.from([archive])));
  };
  return pLimit(2).map(names, (name) => unlessPresent(name, () => load(name)));
}
