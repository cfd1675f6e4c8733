import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { FORMATS } from '../formats/index.js';
import { writeAtomically } from '../model/atomic-write.js';
import { messageOf, UsageError } from '../model/errors.js';
import type { ImageReport, Report } from '../model/report.js';
import { digestOf } from '../model/text.js';

/** The folder of `--out`. */
export class ResultsFolder {
  private constructor(private readonly folder: string) {}

  static async open(folder: string): Promise<ResultsFolder> {
    await mkdir(join(folder, 'images'), { recursive: true }).catch((error) => {
      throw new UsageError(`--out: cannot write to ${folder}: ${messageOf(error)}`);
    });
    return new ResultsFolder(folder);
  }

  async saveImage(image: ImageReport): Promise<void> {
    const name = `${image.id.replace(/[^\w.-]+/g, '_').slice(-100)}-${digestOf([image.target, image.id, image.image], 8)}.json`;
    await writeAtomically(join(this.folder, 'images', name), `${JSON.stringify(image, null, 2)}\n`);
  }

  async saveReport(report: Report): Promise<void> {
    for (const { file, render } of Object.values(FORMATS))
      await writeAtomically(join(this.folder, file), render(report, {}));
  }
}
