import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, join, relative, sep } from 'node:path';
import type { Task } from '../task/task.js';
import { benchmarkOf, isInFolder } from '../util/host-paths.js';
import { LIMITS } from '../util/limits.js';
import { markedUtf16, readUserFile, toText } from '../util/text-file.js';

const SAMPLE = { slices: 256, bytes: 64 * 1024 };

/** The needles are a sample of an answer in any case, so a huge one is sampled from end to end. Its hash covers all of it. */
function sampled(whole: Buffer): Buffer {
  if (whole.length <= SAMPLE.slices * SAMPLE.bytes) return whole;
  // Even, so that UTF-16 stays in step.
  const step = 2 * Math.floor((whole.length - SAMPLE.bytes) / (SAMPLE.slices - 1) / 2);
  return Buffer.concat(
    Array.from({ length: SAMPLE.slices }, (_, at) => whole.subarray(at * step, at * step + SAMPLE.bytes)),
  );
}

/** With each line end as `\n`. Undefined for a binary file. */
function textOf(whole: Buffer): string | undefined {
  const bytes = sampled(whole);
  return markedUtf16(bytes) || !bytes.includes(0) ? toText(bytes).replace(/\r\n?/g, '\n') : undefined;
}

/**
 * The files at and below a path, by their names relative to it. Links are followed. One is `broken` if it leads nowhere,
 * or from a task's folder to a folder outside its benchmark.
 */
export async function answerFiles(path: string, taskFolder?: string): Promise<{ names: string[]; broken: string[] }> {
  const bounds = taskFolder && path.startsWith(taskFolder + sep) ? [taskFolder, benchmarkOf(taskFolder)] : undefined;
  const found = { names: [] as string[], broken: [] as string[] };
  const visited = new Set<string>();
  const visit = async (name: string): Promise<void> => {
    const file = join(path, name);
    const kind = await stat(file).catch(() => undefined);
    // Reading the path itself tells what is wrong with it, and works for a pipe too.
    if (kind?.isFile() || (name === '' && !kind?.isDirectory())) found.names.push(name);
    else if (!kind || (kind.isDirectory() && bounds?.every((each) => !isInFolder(file, each)))) found.broken.push(name);
    else if (kind.isDirectory() && !visited.has(await realpath(file))) {
      visited.add(await realpath(file));
      for (const child of await readdir(file)) if (child !== '.git') await visit(name ? `${name}/${child}` : child);
    }
  };
  await visit('');
  return { names: found.names.sort(), broken: found.broken.sort() };
}

/** Reads each of a task's solutions and tests once, for its answers and for what its scripts say. */
export class AnswerReader {
  private readonly listings = new Map<string, ReturnType<typeof answerFiles>>();
  private readonly scripts = new Map<string, { text?: string; isTooLarge: boolean }>();

  constructor(private readonly taskFolder?: string) {}

  list(path: string): ReturnType<typeof answerFiles> {
    const listing = this.listings.get(path) ?? answerFiles(path, this.taskFolder);
    this.listings.set(path, listing);
    return listing;
  }

  async read(file: string): Promise<{ bytes: Buffer; text?: string }> {
    const bytes = await readUserFile(file);
    const [text, isTooLarge] = [textOf(bytes), bytes.length > LIMITS.scriptBytes];
    if (this.taskFolder) this.scripts.set(file, { text: isTooLarge ? undefined : text, isTooLarge });
    return { bytes, text };
  }

  /** With no text for a binary file, or one past the limit. */
  async script(file: string): Promise<{ text?: string; isTooLarge: boolean }> {
    if (!this.scripts.has(file) && (await stat(file)).size <= LIMITS.scriptBytes) await this.read(file);
    return this.scripts.get(file) ?? { isTooLarge: true };
  }
}

/** Several steps of a task each have a `solution`, so those are named by their path in the task. */
export function originOf(path: string, { answers, folder }: Task): string {
  const isAmbiguous = answers.some((other) => other !== path && basename(other) === basename(path));
  return `the answer ${isAmbiguous && folder && isInFolder(path, folder) ? relative(folder, path) : basename(path)}`;
}
