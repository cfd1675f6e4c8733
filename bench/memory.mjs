// The peak memory of the audit and of `fix`, with --no-start. The million files are plain. A file takes several times as
// much where it is a member of an archive, a program or compiled Python, is in a work tree or a watched folder, or is
// hidden by a later layer.
//
// Node 26 lets the young generation grow larger, by a limit that is fixed at its start, and so misses the target for the
// million. NODE_OPTIONS=--max-semi-space-size=8 saves about 100 MB there. The library leaves V8's collector alone, so its
// peak depends on when V8 collects.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import { githubToken } from '../test/support/tokens.js';
import { audit, newFolder, seconds, verdict } from './measure.mjs';

/**
 * Audits a saved image of one layer, which `fill` writes and which ends with a token, so that all of it has to be read.
 * Then `fix` takes a stray file out of that layer.
 */
async function measure(what, mostMegabytes, fill) {
  const folder = newFolder();
  const pack = tar.pack();
  pack.entry({ name: 'tmp/stray' }, 'text');
  const hash = createHash('sha256');
  async function* hashed(chunks) {
    for await (const chunk of chunks) yield hash.update(chunk) && chunk;
  }
  await Promise.all([
    pipeline(pack, hashed, createWriteStream(join(folder, 'layer.tar'))),
    fill(pack, githubToken()).then(() => pack.finalize()),
  ]);
  writeFileSync(
    join(folder, 'config.json'),
    JSON.stringify({ rootfs: { diff_ids: [`sha256:${hash.digest('hex')}`] } }),
  );
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify([{ Config: 'config.json', Layers: ['layer.tar'] }]));
  const run = await audit(['--no-start', `docker-archive:${folder}`], { codes: [1] });
  verdict(what, `${run.megabytes} MB, ${seconds(run)}`, run.megabytes < mostMegabytes);
  const tag = `docker-archive:${folder}-clean.tar`;
  const fixed = await audit(['--no-start', `docker-archive:${folder}`, '--tag', tag], { codes: [1], command: 'fix' });
  if (fixed.report.images[0].repair.image !== tag) throw new Error('fix wrote no image');
  for (const path of [folder, `${folder}-clean.tar`]) rmSync(path, { recursive: true });
  verdict(`${what}, with fix`, `${fixed.megabytes} MB, ${seconds(fixed)}`, fixed.megabytes < mostMegabytes);
}

const oneFile = (megabytes, pattern) => async (pack, token) => {
  const chunk = Buffer.alloc(1e6, pattern);
  const entry = pack.entry({ name: 'large', size: megabytes * 1e6 + token.length });
  for (let count = 0; count < megabytes; count++) if (!entry.write(chunk)) await once(entry, 'drain');
  await new Promise((resolve) => entry.on('close', resolve).end(Buffer.from(token)));
};

export default async function memory() {
  await measure('a 5 GB file', 500, oneFile(5000, 'an ordinary line of text\n'));
  await measure('one line of 1 GB', 500, oneFile(1000, 'QUFB'));
  await measure('a million files', 400, async (pack, token) => {
    for (let count = 1; count <= 1e6; count++) {
      const name = `usr/share/data/folder-${Math.floor(count / 1000)}/file-${count}.txt`;
      await new Promise((resolve) => pack.entry({ name }, count === 1e6 ? token : `file ${count}`, resolve));
    }
  });
}
