import { basename, join } from 'node:path';
import { AnswerKey } from '../facts/answers/key.js';
import type { Brief } from '../facts/brief/brief.js';
import type { PatchSource } from '../task/settings.js';
import { answerValuesIn, isAnswerColumn } from '../task/targets/columns.js';
import { LIST_FILE, readList } from '../task/targets/lists.js';
import { isTerminalTask, type Task } from '../task/task.js';
import { messageOf, UsageError } from '../util/errors.js';
import type { GapDraft } from '../util/gaps.js';
import { decodeText, readUserFile, toText } from '../util/text-file.js';
import { AnswerReader, answerFiles, originOf } from './answer-files.js';
import { AnswersHash } from './answers-hash.js';
import { loadBrief } from './briefs.js';

/** A target's answers. `key` is missing where it has none, and `gaps` has those that could not be read. */
export interface Answers {
  key?: AnswerKey;
  sha256?: string;
  /** The literal ones. A report masks them also where they are not looked for. */
  values: string[];
  /** For a terminal task. */
  brief?: Brief;
  gaps: GapDraft[];
}

async function readPatch(origin: string, source: PatchSource, id: string): Promise<[Buffer, string]> {
  const bytes = 'file' in source ? await readUserFile(source.file) : Buffer.from(source.text);
  const name = 'file' in source ? source.file : `${origin} of ${id}`;
  const text = decodeText(bytes, name);
  // A patch that only renames files, or changes binary ones, has no hunks.
  if (!/^diff --git |^--- .*\n\+\+\+ /m.test(text)) throw new UsageError(`${name} is not a unified diff`);
  return [bytes, text];
}

interface Loading {
  key: AnswerKey;
  hash: AnswersHash;
}

async function addPatch({ key, hash }: Loading, origin: string, source: PatchSource, id: string): Promise<void> {
  const [bytes, text] = await readPatch(origin, source, id);
  key.origins.add(origin);
  hash.add(bytes);
  key.addPatch(origin, bytes, text, source.isReversed);
}

const patchesOf = ({ patch, testPatch }: Task): [origin: string, source: PatchSource][] =>
  Object.entries({ 'the gold patch': patch, 'the test patch': testPatch }).flatMap(([origin, source]) =>
    source ? [[origin, source]] : [],
  );

const asUsageError = (error: unknown): UsageError =>
  error instanceof UsageError ? error : new UsageError(messageOf(error));

async function addAnswers({ key, hash }: Loading, path: string, task: Task, reader: AnswerReader): Promise<GapDraft[]> {
  const origin = originOf(path, task);
  const { names, broken } = await reader.list(path);
  for (const name of names) {
    const { bytes, text } = await reader.read(join(path, name));
    hash.add(bytes);
    key.addFile(origin, name || basename(path), bytes, text);
  }
  key.origins.add(origin);
  return broken.map((name) => ({
    probe: 'answers',
    reason: `${origin} was not wholly read: the link ${name || basename(path)} leads nowhere, or out of the task's repository`,
  }));
}

/** A key of JSON, or a cell of a table. */
const COLUMN = /"(\w+)"\s*:|(?<=^|[,;\t])"?(\w+)"?(?=[,;\t\r\n])/gm;

function namesAnswerColumn(text: string): boolean {
  for (const [, key, cell = ''] of text.matchAll(COLUMN)) if (isAnswerColumn(key ?? cell)) return true;
  return false;
}

/** A dataset's file has its answers in a column, and no image has its whole rows. Any other file has no such values. */
async function valuesInList(path: string, gaps: GapDraft[]): Promise<string[]> {
  if (!LIST_FILE.test(path)) return [];
  try {
    return (await readList(path, isAnswerColumn)).flatMap(({ fields }) => answerValuesIn(fields) ?? []);
  } catch (error) {
    const text = await readUserFile(path).then(toText, () => '');
    if (!/\.txt$/i.test(path) && (text.startsWith('PAR1') || namesAnswerColumn(text)))
      gaps.push({ probe: 'answers', reason: `the values in a list of answers were not read: ${messageOf(error)}` });
    return [];
  }
}

async function loadKey(task: Task, values: string[], reader: AnswerReader): Promise<Omit<Answers, 'values'>> {
  const [key, hash] = [new AnswerKey(), new AnswersHash()];
  const gaps: GapDraft[] = [];
  // One task's broken file does not stop the others.
  const orTaskGap = (error: unknown): never[] => {
    if (!task.folder) throw asUsageError(error);
    gaps.push({ probe: 'answers', reason: messageOf(error) });
    return [];
  };
  for (const [origin, source] of patchesOf(task))
    await addPatch({ key, hash }, origin, source, task.id).catch(orTaskGap);
  for (const path of task.answers) {
    const broken = await addAnswers({ key, hash }, path, task, reader).catch(orTaskGap);
    gaps.push(...broken);
  }
  for (const [at, value] of values.entries())
    key.addLiteral(values.length > 1 ? `answer value ${at + 1}` : 'the answer value', value);
  key.addFailingTests(task.failingTests ?? []);
  return { key, sha256: hash.value, gaps };
}

export async function loadAnswers(task: Task, readsLayers: boolean): Promise<Answers> {
  const { folder } = task;
  const hasAnswers =
    task.patch || task.testPatch || task.failingTests?.length || task.answers.length + task.answerValues.length > 0;
  const reader = new AnswerReader(folder);
  const ofLists: GapDraft[] = [];
  const listed = await Promise.all(task.answers.map((path) => valuesInList(path, ofLists)));
  const values = [...new Set([...task.answerValues, ...listed.flat()].map((value) => value.trim()))];
  const loaded = hasAnswers && readsLayers && (await loadKey(task, values, reader));
  const answers = loaded ? { ...loaded, values, gaps: [...loaded.gaps, ...ofLists] } : { values, gaps: [] };
  if (!isTerminalTask(task)) return answers;
  const { value: brief, gaps } = await loadBrief(task, folder ?? '.', reader);
  // The rules that read the scripts need the layers.
  return { ...answers, brief, gaps: readsLayers ? [...answers.gaps, ...gaps] : [] };
}

/** Throws for a patch or a path that `loadAnswers` would refuse, without making a key. */
export async function checkAnswers(task: Task): Promise<void> {
  if (task.folder) return;
  try {
    for (const [origin, source] of patchesOf(task)) await readPatch(origin, source, task.id);
    for (const path of task.answers) await answerFiles(path, undefined);
  } catch (error) {
    throw asUsageError(error);
  }
}
