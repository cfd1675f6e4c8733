import { existsSync } from 'node:fs';
import { parseReport } from '../report/parse.js';
import type { Report } from '../report/report.js';
import { UsageError } from '../util/errors.js';
import { readTextFile } from '../util/text-file.js';
import { reportFileOf, STALE } from './stale-reports.js';

/** Reads a JSON report, or the one in a folder of `--out`. */
export async function readReport(path: string): Promise<Report> {
  const file = reportFileOf(path);
  if (!existsSync(file) && existsSync(file + STALE))
    throw new UsageError(
      `there is no ${file}, as the last run there has not finished. An older one is ${file}${STALE}`,
    );
  return parseReport(await readTextFile(file), file);
}
