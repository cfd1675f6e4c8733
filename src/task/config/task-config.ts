import { UsageError } from '../../util/errors.js';
import { benchmarkOf, isInFolder } from '../../util/host-paths.js';
import { JsonDocument } from '../../util/json-file.js';
import { type ReadText, readTextFile } from '../../util/text-file.js';
import type { TaskConfig } from '../policy.js';
import { publicHashOf } from './config.js';
import { taskConfigSchema } from './schema.js';
import { type Settings, toSettings } from './settings.js';

export interface LoadedTaskConfig {
  settings: Settings;
  /** As the report has it. */
  shown: TaskConfig;
}

/** A task must not have any folder of the host read for it. */
export function refuseStrayAnswers({ answers = [] }: Settings, folder: string, locate: (at: number) => string): void {
  const stray = answers.findIndex((path) => !isInFolder(path, benchmarkOf(folder)));
  if (stray >= 0) throw new UsageError(`${locate(stray)}: an answer is no file or folder in the task's repository`);
}

/** The config in a task's folder. `file` is the path as the user knows it. */
export async function loadTaskConfig(
  file: string,
  folder: string,
  read: ReadText = readTextFile,
): Promise<LoadedTaskConfig> {
  const document = new JsonDocument(await read(file), file);
  const { $schema: _, ...raw } = document.parse(taskConfigSchema);
  const settings = toSettings(raw, folder, 'task');
  refuseStrayAnswers(settings, folder, (at) => document.locate(['answers', at]));
  // A report is often published.
  const shown = { ...raw, answerValues: undefined };
  return { settings, shown: { file, sha256: publicHashOf(document), ...shown, allow: settings.allow } };
}
