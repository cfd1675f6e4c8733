import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { safeJson } from '../report/formats/escape.js';
import { piecesOf, type RenderOptions } from '../report/formats/format.js';
import { FORMATS } from '../report/formats/index.js';
import type { ImageReport, Report } from '../report/report.js';
import { writeAtomically } from '../util/atomic-write.js';
import { messageOf, UsageError } from '../util/errors.js';
import { digestOf } from '../util/text.js';
import { removeStaleReports, STALE } from './stale-reports.js';

/** For each finished target, which files under `images/` are its result, and what they held. */
const RECEIPTS = '.resume';
type Receipt = { file: string; digest: string }[];

export const fileNameOf = ({ target, id, image }: Pick<ImageReport, 'target' | 'id' | 'image'>): string =>
  `${id.replace(/[^\w-]+/g, '_').slice(-100)}-${digestOf([target, id, image], 8)}.json`;

/** Writes to the folder of `--out`, which `withOutFolder` has taken. */
export class ResultsFolder {
  private constructor(private readonly folder: string) {}

  static async open(folder: string): Promise<ResultsFolder> {
    try {
      await mkdir(join(folder, 'images'), { recursive: true });
      // The reports come last, perhaps after hours.
      for (const inner of ['', 'images']) {
        const probe = join(folder, inner, `.probe-${randomUUID()}`);
        await writeAtomically(probe, 'probe');
        await rm(probe);
      }
      for (const { file } of Object.values(FORMATS))
        if (statSync(join(folder, file), { throwIfNoEntry: false })?.isDirectory())
          throw new Error(`${file} is a folder`);
    } catch (error) {
      throw new UsageError(`--out: cannot write to ${folder}: ${messageOf(error)}`);
    }
    return new ResultsFolder(folder);
  }

  /** `key` stands for the target and for all else that its result depends on. */
  async saveImages(images: ImageReport[], key?: string): Promise<void> {
    const receipt: Receipt = [];
    for (const image of images) {
      const file = fileNameOf(image);
      await writeAtomically(join(this.folder, 'images', file), `${safeJson(image, 2)}\n`);
      await rm(join(this.folder, 'images', file + STALE), { force: true });
      receipt.push({ file, digest: digestOf(image) });
    }
    if (!key) return;
    await mkdir(join(this.folder, RECEIPTS), { recursive: true });
    await writeAtomically(join(this.folder, RECEIPTS, key), JSON.stringify(receipt));
  }

  /** What an earlier run saved for the same key, unless any of it is missing or changed. */
  async savedImages(key: string): Promise<ImageReport[] | undefined> {
    const read = async <T>(...path: string[]): Promise<T> =>
      JSON.parse(await readFile(join(this.folder, ...path), 'utf8'));
    try {
      const receipt = await read<Receipt>(RECEIPTS, key);
      const images = await Promise.all(receipt.map(({ file }) => read<ImageReport>('images', file + STALE)));
      return images.length > 0 && images.every((image, at) => digestOf(image) === receipt[at]?.digest)
        ? images
        : undefined;
    } catch {
      return undefined;
    }
  }

  async saveReport(report: Report, options: RenderOptions): Promise<void> {
    for (const format of Object.values(FORMATS))
      await writeAtomically(join(this.folder, format.file), piecesOf(format, report, options));
    await removeStaleReports(this.folder);
  }
}
