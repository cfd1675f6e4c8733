import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile } from '../config/text-file.js';
import { UsageError } from '../model/errors.js';
import type { Report } from '../model/report.js';
import { parseReport } from '../report/parse.js';
import { STALE } from './stale-reports.js';

/** Reads a JSON report, or the one in a folder of `--out`. */
export async function readReport(path: string): Promise<Report> {
  const file = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, 'report.json') : path;
  if (!existsSync(file) && existsSync(file + STALE))
    throw new UsageError(
      `there is no ${file}, as the last run there has not finished. An older one is ${file}${STALE}`,
    );
  return parseReport(await readTextFile(file), file);
}
