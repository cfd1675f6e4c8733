// Audits one row of a long list with as many config entries, which shows how planning grows. Then it audits 50,000
// tasks with patches on 128 small images, for the memory. It reads archives, so the engine has no part in it.
// One row of 50,000 takes 18 s, and one of 10,000 takes 4 s.
//
// In single runs with --no-start, which this script does not repeat, an allowlist of 50,000 entries takes 6.5 s on one
// image with those files, or 12 s if they are globs, and 3.8 s on 200 small images.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { archiveParts, dockerArchive } from '../test/support/tars.js';
import { somePatch } from './answers.mjs';
import { audit, newFolder, seconds, verdict } from './measure.mjs';

const [TASKS, IMAGES] = [50_000, 128];

function written(folder, name, lines) {
  writeFileSync(join(folder, name), lines.map((line) => JSON.stringify(line)).join('\n'));
  return join(folder, name);
}

export default async function lists() {
  const folder = newFolder();
  mkdirSync(join(folder, 'images'));
  const imageOf = (at) => `docker-archive:${join(folder, 'images', `${at % IMAGES}.tar`)}`;
  for (let at = 0; at < IMAGES; at++) {
    const parts = await archiveParts({ layers: [{ 'work/m.py': `# project ${at}\npass\n` }] });
    writeFileSync(join(folder, 'images', `${at}.tar`), await dockerArchive([parts]));
  }
  const rowsOf = (count) => Array.from({ length: count }, (_, at) => ({ id: `task-${at}`, image: imageOf(at) }));

  const planned = [];
  for (const count of [TASKS / 5, TASKS]) {
    const entryOf = ({ id }) => ({ id, allow: [{ path: `/tmp/${id}`, reason: 'an input', images: [id] }] });
    const config = written(folder, 'config.json', [{ images: rowsOf(count).map(entryOf) }]);
    const list = written(folder, 'rows.jsonl', rowsOf(count));
    planned.push(await audit(['--no-start', '-c', config, '--targets', list, '--filter', '^task-0$']));
  }
  const growth = planned[1].seconds / planned[0].seconds;
  const figure = `${seconds(planned[1])}, and ${seconds(planned[0])} for a fifth: ${growth.toFixed(1)} times the time`;
  verdict('50,000 entries and rows, to audit one', figure, growth <= 5);

  const rows = rowsOf(TASKS).map((row) => ({ ...row, patch: somePatch(20) }));
  const run = await audit(['--no-start', '--no-cache', '--targets', written(folder, 'rows.jsonl', rows)]);
  verdict('50,000 tasks with patches on 128 images', `${run.megabytes} MB, ${seconds(run)}`, run.megabytes <= 700);
}
