import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { JsonDocument } from '../config/json-file.js';
import { decodeText, readUserFile } from '../config/text-file.js';
import { UsageError } from '../model/errors.js';
import { fieldsOf, type Row } from './row.js';
import { isTaskFile, readTaskFile, readTaskFolders } from './task-folders.js';

/** An item as its format gives it, and where it stands. */
export type Item = [value: unknown, origin: string];

function textItems(text: string, file: string): Item[] {
  return text.split('\n').flatMap((line, index): Item[] => {
    const name = line
      .replace(/(^|\s)(#|\/\/).*/, '')
      .trim()
      .replace(/^"(.*)"$/, '$1');
    const origin = `${file}:${index + 1}`;
    if (/[\s,;]/.test(name) && !/^(docker-archive|oci):/.test(name))
      throw new UsageError(`${origin}: expected one target on each line`);
    return name ? [[name, origin]] : [];
  });
}

function jsonItems(text: string, file: string): Item[] {
  const { value } = new JsonDocument(text, file);
  const list = Array.isArray(value) ? value : ((value as { images?: unknown })?.images ?? [value]);
  if (!Array.isArray(list)) throw new UsageError(`${file}: "images" must be a list`);
  return list.map((item, index) => [item, `${file}, item ${index + 1}`]);
}

async function itemsOf(bytes: Buffer, file: string): Promise<Item[]> {
  const text = decodeText(bytes, file);
  return /^\s*((\/\/.*|\/\*[\s\S]*?\*\/)\s*)*[[{]/.test(text) ? jsonItems(text, file) : textItems(text, file);
}

/** The format is told from the content, so that standard input and oddly named files work too. */
export async function readList(file: string): Promise<Row[]> {
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) return readTaskFolders(file);
  if (isTaskFile(file)) return [await readTaskFile(file)];
  const folder = resolve(dirname(file));
  const items = await itemsOf(await readUserFile(file), file === '-' ? 'standard input' : file);
  return items.flatMap(([value, origin]): Row[] => {
    if (typeof value === 'string')
      return value.trim() ? [{ name: value.trim(), fields: new Map(), origin, folder }] : [];
    if (!value || typeof value !== 'object' || Array.isArray(value))
      throw new UsageError(`${origin}: expected a name or an object`);
    return [{ fields: fieldsOf(value), origin, folder }];
  });
}
