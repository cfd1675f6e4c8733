// The tars that the benchmarks' images are made of. They stay in .cache/bench/, so a second run starts at once.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { readTar } from '../dist/scan/archives/tar.js';
import { Spool } from '../dist/scan/spool.js';
import { ensurePrograms } from '../scripts/lib/host-tools.mjs';
import { ROOT } from '../scripts/lib/samples.mjs';
import { newFolder } from './measure.mjs';

const PARTS = join(ROOT, '.cache/bench');

/** The tar that the script prints in an empty folder. Its end is cut off, so that another can follow it in one layer. */
export function part(name, script, ...args) {
  const file = join(PARTS, `${name}.tar`);
  if (existsSync(file)) return file;
  mkdirSync(PARTS, { recursive: true });
  const [cwd, draft] = [newFolder(), `${file}.part`];
  execFileSync('sh', ['-ec', `{ ${script}; } > "$0"`, draft, ...args], { cwd });
  const spool = new Spool();
  const last = [...readTar(spool.open(draft), true)].at(-1);
  spool.close();
  truncateSync(draft, last.offset + Math.ceil(last.size / 512) * 512);
  renameSync(draft, file);
  rmSync(cwd, { recursive: true });
  return file;
}

export function debianTar(name, packages) {
  ensurePrograms({ mmdebstrap: 'mmdebstrap' });
  return part(`debian-${name}`, `mmdebstrap --quiet --variant=minbase --include=${packages} bookworm -`);
}

export const npmTar = (name, packages) =>
  part(
    name,
    `npm install --prefix opt/${name} --silent --ignore-scripts --no-audit ${packages} >&2; tar -c opt/${name}`,
  );

export const condaTar = (name, packages) =>
  part(name, `micromamba create -qy -p ./opt/conda -c conda-forge ${packages} >&2; tar -c opt/conda`);
