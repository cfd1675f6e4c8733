import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { decodeText, readUserFile } from '../config/text-file.js';
import { AnswerKey } from '../inspect/answers/key.js';
import { UsageError } from '../model/errors.js';
import type { PatchSource, TargetSpec } from '../model/spec.js';
import { digestOf } from '../model/text.js';

const LARGEST_TEXT = 16 * 1024 * 1024;

async function addPatch(key: AnswerKey, origin: string, source: PatchSource, id: string): Promise<void> {
  const bytes = 'file' in source ? await readUserFile(source.file) : Buffer.from(source.text);
  const name = 'file' in source ? source.file : `${origin} of ${id}`;
  const text = decodeText(bytes, name);
  key.origins.add(origin);
  // A patch that only renames files, or changes binary ones, has no hunks.
  if (!key.addPatch(origin, bytes, text) && !/^diff --git /m.test(text))
    throw new UsageError(`${name} is not a unified diff`);
}

function textOf(bytes: Buffer): string | undefined {
  if (bytes.length > LARGEST_TEXT) return undefined;
  if (/^(fffe|feff)/.test(bytes.toString('hex', 0, 2)))
    return new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-16be').decode(bytes);
  return bytes.includes(0) ? undefined : bytes.toString();
}

async function addAnswers(key: AnswerKey, path: string): Promise<void> {
  const origin = `the answer ${basename(path)}`;
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  const names = isFolder
    ? (await readdir(path, { recursive: true })).filter((name) => !/(^|\/)\.git\//.test(name)).sort()
    : [''];
  key.origins.add(origin);
  for (const name of names) {
    const file = join(path, name);
    if (isFolder && !(await stat(file).catch(() => undefined))?.isFile()) continue;
    const bytes = await readUserFile(file);
    key.addFile(origin, name || basename(path), bytes, textOf(bytes));
  }
}

/** The key of each target that has answers. All are known before any layer is read, so that each is read once. */
export async function loadAnswerKeys(specs: TargetSpec[]): Promise<(spec: TargetSpec) => AnswerKey | undefined> {
  const nameOf = ({ patch, testPatch, answers }: TargetSpec): string => digestOf([patch, testPatch, answers]);
  const keys = new Map<string, AnswerKey>();
  for (const spec of specs) {
    if (keys.has(nameOf(spec)) || !(spec.patch || spec.testPatch || spec.answers.length > 0)) continue;
    const key = new AnswerKey();
    if (spec.patch) await addPatch(key, 'the gold patch', spec.patch, spec.id);
    if (spec.testPatch) await addPatch(key, 'the test patch', spec.testPatch, spec.id);
    for (const path of spec.answers) await addAnswers(key, path);
    keys.set(nameOf(spec), key);
  }
  return (spec) => keys.get(nameOf(spec));
}
