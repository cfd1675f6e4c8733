import { statSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile } from '../config/text-file.js';
import type { Report } from '../model/report.js';
import { parseReport } from '../report/parse.js';

/** Reads a JSON report, or the one in a folder of `--out`. */
export async function readReport(path: string): Promise<Report> {
  const file = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, 'report.json') : path;
  return parseReport(await readTextFile(file), file);
}
