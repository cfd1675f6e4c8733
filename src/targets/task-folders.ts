import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { readTextFile } from '../config/text-file.js';
import { messageOf, UsageError } from '../model/errors.js';
import { fieldsOf, type Row } from './row.js';

// Every YAML value stays text, or the commit 1234e56 would become a number.
const yaml = async (text: string): Promise<unknown> => (await import('yaml')).parse(text, { schema: 'failsafe' });
const toml = async (text: string): Promise<unknown> => (await import('smol-toml')).parse(text);
const TASK_FILES: Record<string, (text: string) => Promise<unknown>> = {
  'task.toml': toml,
  'task.yaml': yaml,
  'task.yml': yaml,
};

export const isTaskFile = (file: string): boolean => Object.hasOwn(TASK_FILES, basename(file));

export async function readTaskFile(file: string): Promise<Row> {
  const text = await readTextFile(file);
  const record = await TASK_FILES[basename(file)]?.(text).catch((error) => {
    throw new UsageError(
      `${file}${error.line ? `:${error.line}:${error.column}` : ''}: ${messageOf(error).split('\n')[0]}`,
    );
  });
  if (typeof record !== 'object' || Array.isArray(record)) throw new UsageError(`${file}: expected keys and values`);
  const folder = resolve(dirname(file));
  return { fields: fieldsOf({ ...record, id: basename(folder) }), origin: file, folder };
}

function taskFileIn(folder: string): string | undefined {
  return Object.keys(TASK_FILES)
    .map((name) => join(folder, name))
    .find(existsSync);
}

/** One task's folder, or a folder of them. */
export async function readTaskFolders(folder: string): Promise<Row[]> {
  const own = taskFileIn(folder);
  const files = own
    ? [own]
    : readdirSync(folder)
        .sort()
        .flatMap((name) => taskFileIn(join(folder, name)) ?? []);
  if (files.length === 0) throw new UsageError(`${folder} holds no task.toml or task.yaml, and no folder with one`);
  const rows: Row[] = [];
  for (const file of files) rows.push(await readTaskFile(file));
  return rows;
}
