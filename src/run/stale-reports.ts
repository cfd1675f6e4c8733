/** A report stands under its own name in `--out` only if the last run there finished. Until then it is `NAME.stale`. */
import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { readdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { FORMATS } from '../report/formats/index.js';
import { Spool } from '../scan/spool.js';

export const STALE = '.stale';
/** It is there where only a merge has failed since the stale report was current. */
const MERGING = '.merging';
const IMAGE_RESULT = { name: /-[\da-f]{8}\.json$/, signature: /^\{\s+"target": / };
const MOST_LINKS = 40;
const END = 4096;

/** The user may keep a file of their own under the name of a report. A report may be huge, so only its ends are read. */
function isReport(path: string, signature: RegExp): boolean {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const spool = new Spool();
  try {
    const bytes = spool.open(path);
    return [0, bytes.size - END].some((offset) => signature.test(bytes.read(offset, END).toString()));
  } finally {
    spool.close();
  }
}

export async function markReportsStale(folder: string, isMerge: boolean): Promise<void> {
  if (!isMerge) await rm(join(folder, MERGING), { force: true });
  for (const { file, signature } of Object.values(FORMATS)) {
    const path = join(folder, file);
    if (!isReport(path, signature)) continue;
    if (isMerge && file === FORMATS.json.file) await writeFile(join(folder, MERGING), '');
    await rename(path, path + STALE);
  }
  for (const name of await readdir(join(folder, 'images')).catch(() => [])) {
    const path = join(folder, 'images', name);
    if (IMAGE_RESULT.name.test(name) && isReport(path, IMAGE_RESULT.signature)) await rename(path, path + STALE);
  }
}

/** For when the new reports are all there. The stale result of an image that this run lacks stays, for `--resume`. */
export async function removeStaleReports(folder: string): Promise<void> {
  for (const name of [MERGING, ...Object.values(FORMATS).map(({ file }) => file + STALE)])
    await rm(join(folder, name), { force: true });
}

/** A folder of `--out` stands for its JSON report. */
export const reportFileOf = (path: string): string =>
  statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, FORMATS.json.file) : path;

/** The stale report of `out`, where `path` meant that report before it was renamed. Otherwise `path`. */
export function baselineIn(out: string | undefined, path: string): string {
  let file = reportFileOf(path);
  if (!out || existsSync(file)) return path;
  for (let links = 0; links < MOST_LINKS && lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink(); links++)
    file = resolve(realpathSync(dirname(file)), readlinkSync(file));
  const isOwn = basename(file) === FORMATS.json.file && existsSync(file + STALE);
  return isOwn && realpathSync(dirname(file)) === realpathSync(out) ? file + STALE : path;
}

/** The same for a merge, which must not make a report current again once an audit has failed after it. */
export function mergeInputIn(out: string | undefined, path: string): string {
  return out && existsSync(join(out, MERGING)) ? baselineIn(out, path) : path;
}
