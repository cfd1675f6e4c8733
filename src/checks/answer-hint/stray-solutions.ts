import type { TaskView } from '../../facts/brief/task-view.js';
import { piecesOf } from '../../facts/brief/text-pieces.js';
import { quotable } from '../../facts/evidence-lines.js';
import { isTestProgram, PHRASES } from '../../facts/guesses.js';
import type { Gatherer } from '../../facts/scene.js';
import { parseScript } from '../../facts/scripts/parse.js';
import { type Language, languageOf, pathsUsed, toPattern } from '../../facts/scripts/script.js';
import { isCode, isProse } from '../../facts/view/file-roles.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import type { Bytes } from '../../scan/bytes.js';
import { holdsSecret } from '../../scan/entry.js';
import { absolute, baseName, extensionOf } from '../../util/paths.js';
import { type Pace, pacer } from '../../util/time.js';

/** A file that looks like someone's solution, though it matches none that the task has. */
export interface StraySolution {
  path: string;
  /** It writes the task's result, has that result's path or fields, is a script under another kind of name, or is a model's reply. */
  sign: 'writes' | 'names' | 'filled-in' | 'script' | 'reply';
  lines: string[];
}

type Signed = Omit<StraySolution, 'path'>;

const NO_SCRIPT =
  /\.(db|sqlite3?|json|csv|tsv|xml|ya?ml|txt|log|bin|dat|a|o|so|class|jar|zip|tar|t?gz|pkl|np[yz]|h5|pdf|png|jpe?g|bmp|gif|wav|mp[34]|parquet|pcap|pth?|onnx|fast[aq]|c|cpp|h|java)$/i;
const FIELD = /^\s*"?(\w+)(?:": *|=)[^\s<]/;
const MOST_QUOTED = 2;
const LONGEST_QUOTED = 300;
/** What tells a script or a reply. */
const OPENING = 500;

class StraySearch {
  /** The files that the instruction asks for or the tests open, and that are not there yet. */
  private readonly results: string[];
  /** The names that the instruction shows as keys of JSON or before a `=`, and that the tests use. */
  private readonly fields: string[];

  constructor(private readonly taskView: TaskView) {
    const { mentions, instruction, tests } = taskView.brief;
    const isTested = (word: string): boolean => tests.some(({ text }) => text.includes(word));
    const used = taskView.pathSet(pathsUsed(tests, 'read', 'look', 'run'));
    const paths = new Set(mentions.map(({ path }) => path));
    this.results = [...paths].filter(
      (path) =>
        path.startsWith('/') &&
        extensionOf(path) &&
        !taskView.view.tree.lookup(path) &&
        (used.has(path) || taskView.isResult(path)),
    );
    const fields = instruction.matchAll(/"(\w{4,60})":|^\s*(\w{4,60})=/gm);
    this.fields = [...new Set(Array.from(fields, ([, inJson, assigned = '']) => inJson ?? assigned))].filter(isTested);
  }

  /** Past a large file's first piece, only the result's name can tell. */
  async signOf({ path }: ImageFile, bytes: Bytes, pace: Pace): Promise<Signed | undefined> {
    let opening: string | undefined;
    for await (const { data } of piecesOf(bytes, pace)) {
      const isFirst = opening === undefined;
      opening ??= data.toString('utf8', 0, OPENING);
      const language = languageOf({ name: path, text: opening });
      const hasName = this.results.some((result) => data.includes(baseName(result)));
      const signed =
        (hasName && (await this.byResult(path, data.toString(), language))) ||
        (isFirst && this.byForm(path, data.toString(), language));
      if (signed) return signed;
    }
    return undefined;
  }

  private async byResult(path: string, text: string, language?: Language): Promise<Signed | undefined> {
    const { taskView, results } = this;
    const isStarter = isCode(path) && taskView.namesItself(path) && PHRASES.unfinished.test(text);
    if (isStarter || isTestProgram(path)) return undefined;
    if (language) {
      const { uses } = await parseScript({ name: path, text }, language);
      const isResult = (value: string): boolean => results.includes(absolute(toPattern(value), taskView.workdir));
      const lines = uses.flatMap((use) => (use.access === 'write' && isResult(use.text) ? use.line : []));
      return lines.length > 0 ? { sign: 'writes', lines } : undefined;
    }
    const lines = text
      .replaceAll('\\/', '/')
      .split('\n')
      .filter((line) => results.some((result) => line.includes(result)));
    return lines.length > 0 && !/\.(md|rst)$|readme/i.test(baseName(path)) ? { sign: 'names', lines } : undefined;
  }

  private byForm(path: string, text: string, language?: Language): Signed | undefined {
    const { fields } = this;
    const lines = text.split('\n').filter((line) => /\w/.test(line));
    const names = new Set(lines.length === fields.length ? lines.map((line) => FIELD.exec(line)?.[1]) : []);
    // The fields that the instruction shows may be those of an input that it names.
    const mayBeInput = this.taskView.namesItself(path) && !isCode(path);
    if (!mayBeInput && fields.length > 1 && fields.every((name) => names.has(name)))
      return { sign: 'filled-in', lines: [] };
    if (isTestProgram(path)) return undefined;
    if (language && NO_SCRIPT.test(path) && /^#!|^def \w+\(/m.test(text))
      return { sign: 'script', lines: lines.slice(0, 1) };
    return !isProse(path) && PHRASES.reply.test(text.slice(0, OPENING))
      ? { sign: 'reply', lines: lines.slice(0, 1) }
      : undefined;
  }
}

export const STRAY_SOLUTIONS: Gatherer<StraySolution[]> = {
  name: 'stray-solutions',
  empty: [],
  plan: ({ taskView }) => {
    if (!taskView) return undefined;
    // Starter code writes the result too, once the agent has mended it.
    const mended = taskView.pathSet(pathsUsed(taskView.brief.solution, 'write', 'run'));
    const files = taskView.searchedFiles.filter(
      ({ path, content }) =>
        ['text', 'binary'].includes(content.kind) && !(isCode(path) && taskView.names(path) && mended.has(path)),
    );
    if (files.length === 0) return undefined;
    return {
      key: [
        taskView.brief.digest,
        taskView.workdir,
        taskView.ownFiles.map(({ path }) => path),
        files.map(({ path, content }) => [path, content.sha256]),
      ],
      files,
      gather: async (reader, { signal }) => {
        const found: StraySolution[] = [];
        const [search, pace] = [new StraySearch(taskView), pacer(signal)];
        for (const file of files) {
          const { sign, lines = [] } = (await search.signOf(file, await reader.read(file), pace)) ?? {};
          const short = lines.map((line) => line.trim()).filter((line) => line.length <= LONGEST_QUOTED);
          if (sign)
            found.push({
              path: file.path,
              sign,
              lines: holdsSecret(file.content) ? [] : quotable(short).slice(0, MOST_QUOTED),
            });
        }
        return found;
      },
    };
  },
};
