import { UsageError } from '../model/errors.js';
import { benchmarkOf, isInFolder } from '../model/host-paths.js';
import type { TaskConfig } from '../model/report.js';
import { refuseUnknownChecks } from './config.js';
import { JsonDocument } from './json-file.js';
import { taskConfigSchema } from './schema.js';
import { type Settings, toSettings } from './settings.js';
import { readTextFile } from './text-file.js';

export interface LoadedTaskConfig {
  settings: Settings;
  /** As the report has it. */
  shown: TaskConfig;
}

/** The config in a task's folder. `file` is the path as the user knows it. */
export async function loadTaskConfig(file: string, folder: string, checkIds: string[]): Promise<LoadedTaskConfig> {
  const document = new JsonDocument(await readTextFile(file), file);
  const { $schema: _, ...raw } = document.parse(taskConfigSchema);
  refuseUnknownChecks(raw, checkIds, (path) => document.locate(path));
  const settings = toSettings(raw, folder, 'task');
  const stray = settings.answers?.findIndex((path) => !isInFolder(path, benchmarkOf(folder))) ?? -1;
  if (stray >= 0)
    throw new UsageError(`${document.locate(['answers', stray])}: no such file or folder in the task's repository`);
  return { settings, shown: { file, ...raw, allow: settings.allow } };
}
