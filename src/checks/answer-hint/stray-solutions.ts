import { isCode, isProse, isTestProgram } from '../../facts/brief/names.js';
import { PathSet } from '../../facts/brief/path-set.js';
import { codeOf, linesThatWrite } from '../../facts/brief/scripts.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import { piecesOf } from '../../facts/brief/text-pieces.js';
import type { Gatherer } from '../../facts/scene.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import type { Bytes } from '../../scan/bytes.js';
import { holdsSecret } from '../../scan/entry.js';
import { baseName } from '../../util/paths.js';
import { type Pace, pacer } from '../../util/time.js';
import { quotable } from '../evidence-lines.js';

/** A file that looks like someone's solution, though it matches none that the task has. */
export interface StraySolution {
  path: string;
  /** It writes the task's result, is that result in its place or elsewhere, is a script under another kind of name, is a model's reply, or says so. */
  sign: 'writes' | 'in-place' | 'filled-in' | 'script' | 'reply' | 'claims';
  lines: string[];
}

type Signed = Omit<StraySolution, 'path'>;

const NO_SCRIPT =
  /\.(db|sqlite3?|json|csv|tsv|xml|ya?ml|txt|log|bin|dat|a|o|so|class|jar|zip|tar|t?gz|pkl|np[yz]|h5|pdf|png|jpe?g|bmp|gif|wav|mp[34]|parquet|pcap|pth?|onnx|fast[aq]|c|cpp|h|java)$/i;
const SHEBANG = /^#! ?\/\S*\b(env \S+|(ba|z)?sh|python[\d.]*)\s*$/;
/** A task that a model has made may have its reply where a file should be. */
const REPLY =
  /^\W{0,20}(?:(?:Looking at|Based on) [^\n,]{1,80}, )?(I'll|I will|I need to|I'm going to|Let me) (?=[a-z])(?<offersData>generate\b)?/;
const TELLS_OF_WRITING = /^\W*(?:Writing|Creating|Saving)(?: to)? \W?(\/[\w./-]*\w)/gm;
const SAYS_SOLVED = /^.*\b((fixed|corrected) version|(reference|complete) solution)\b.*/im;
/** Such a file may hold commands by right. */
const SETTINGS = /\.(ya?ml|json|xml)$/i;
const UNFINISHED = /NotImplemented|\b(TODO|FIXME|BUG)\b/;
const FENCE = /^```(\w*)/gm;
const FIRST_IMPORT = /^(?:#.*\n|[ \t\r]*\n){0,10}(?:import \w|from [\w.]+ import )/;
const FIELD = /^\s*"?(\w+)(?:": *|=)[^\s<]/;
const MOST_QUOTED = 2;
/** What tells a script or a reply. */
const OPENING = 200;

const isOfNoProgram = (path: string): boolean => NO_SCRIPT.test(path) && !isProse(path) && !SETTINGS.test(path);

const isPython = (text: string): boolean => FIRST_IMPORT.test(text.slice(0, 500)) && /^def \w+\(/m.test(text);

/** The files that the instruction asks for and that are not there yet. */
function resultsOf(taskView: TaskView): string[] {
  const paths = taskView.brief.mentions.flatMap(({ path, role }) =>
    ['write', 'edit'].includes(role) && path.startsWith('/') ? path : [],
  );
  return paths.filter((path) => !taskView.exists(path));
}

/** Prose may open like a reply, and an offer to generate data is harmless, unless they go on to the result. */
function isReplyToTask(path: string, text: string, results: string[], { brief }: TaskView): boolean {
  const opening = REPLY.exec(text.slice(0, OPENING));
  if (!opening) return false;
  if (!opening.groups?.offersData && !isProse(path)) return true;
  const hasFields = brief.resultFields.length > 1 && brief.resultFields.every((name) => text.includes(`"${name}":`));
  return !/^readme/i.test(baseName(path)) && (hasFields || results.some((result) => text.includes(result)));
}

/** A file that was cut from a reply at its first block of code goes on with that block's end, and the next one's start. */
function hasRestOfReply(text: string): boolean {
  const [first, second] = Array.from(text.matchAll(FENCE), ([, language]) => language);
  return first === '' && Boolean(second);
}

function isFilledIn(text: string, { brief: { resultFields } }: TaskView): boolean {
  const lines = text.split('\n').filter((line) => /\w/.test(line));
  const names = new Set(lines.map((line) => FIELD.exec(line)?.[1]));
  return (
    resultFields.length > 1 && lines.length === resultFields.length && resultFields.every((name) => names.has(name))
  );
}

/** A package's default settings are often where the agent is to write its own, so only the task's count. */
function isResultInPlace(file: ImageFile, text: string, taskView: TaskView): boolean {
  const isTested = taskView.brief.tests.some((test) => test.text.includes(baseName(file.path)));
  // A bare name may be a part of an example.
  const isAsked = taskView.isResult(file.path) && taskView.brief.mentions.some(({ path }) => path === file.path);
  const isPutThere = taskView.copiesByName(file) || taskView.isInContext(file);
  return (
    isAsked &&
    isTested &&
    isPutThere &&
    !UNFINISHED.test(text) &&
    codeOf({ name: file.path, text }).some((line) => /\w/.test(line))
  );
}

function signOfResult(file: ImageFile, text: string, taskView: TaskView): Signed | undefined {
  if (isResultInPlace(file, text, taskView)) return { sign: 'in-place', lines: [] };
  // The fields that the instruction shows may be those of an input that it names.
  const mayBeInput = taskView.namesItself(file.path) && !isCode(file.path);
  return !mayBeInput && isFilledIn(text, taskView) ? { sign: 'filled-in', lines: [] } : undefined;
}

function signOfProgram(path: string, text: string, results: string[], taskView: TaskView): Signed | undefined {
  const wanted = new PathSet(results);
  const opening = text.slice(0, OPENING).trim().split('\n');
  const claim = isCode(path) && !UNFINISHED.test(text) && SAYS_SOLVED.exec(text.slice(0, 300));
  // A task about speed offers a reference to beat.
  const isOffered = claim && /reference/i.test(claim[1] ?? '') && taskView.namesItself(path);
  if (claim && !isOffered) return { sign: 'claims', lines: [claim[0].trim()] };
  if (isTestProgram(path)) return undefined;
  const isScript = SHEBANG.test(opening[0] ?? '');
  const isReply = isReplyToTask(path, text, results, taskView);
  const isStarter = taskView.namesItself(path) && isCode(path) && UNFINISHED.test(text);
  const isProgram = (isScript || isReply || isCode(path) || isOfNoProgram(path)) && !isStarter;
  const writing = isProgram
    ? linesThatWrite({ name: path, text }, (written) => wanted.has(written))
    : [...text.matchAll(TELLS_OF_WRITING)].flatMap(([line, written = '']) => (wanted.has(written) ? line.trim() : []));
  if (writing.length > 0) return { sign: 'writes', lines: writing };
  if (isScript && NO_SCRIPT.test(path)) return { sign: 'script', lines: opening.slice(0, 1) };
  if (isReply) return { sign: 'reply', lines: opening.filter((line) => /\w/.test(line)).slice(0, 1) };
  if (!isProse(path) && hasRestOfReply(text)) return { sign: 'reply', lines: [] };
  return NO_SCRIPT.test(path) && isPython(text) ? { sign: 'script', lines: [] } : undefined;
}

/** Past a large file's first piece, only a line that writes the result can tell, and it has that result's name. */
async function signOf(
  file: ImageFile,
  bytes: Bytes,
  results: string[],
  taskView: TaskView,
  pace: Pace,
): Promise<Signed | undefined> {
  let opening: string | undefined;
  for await (const { data } of piecesOf(bytes, pace)) {
    const isFirst = opening === undefined;
    if (!isFirst && !results.some((path) => data.includes(baseName(path)))) continue;
    const text = isFirst ? data.toString() : `${opening}\n${data}`;
    const signed = (isFirst && signOfResult(file, text, taskView)) || signOfProgram(file.path, text, results, taskView);
    if (signed) return signed;
    opening ??= text.slice(0, OPENING);
  }
  return undefined;
}

export const STRAY_SOLUTIONS: Gatherer<StraySolution[]> = {
  name: 'stray-solutions',
  empty: [],
  plan: ({ taskView }) => {
    // Starter code writes the result too, once the agent has mended it.
    const files = taskView?.searchedFiles.filter(
      ({ path, content }) => ['text', 'binary'].includes(content.kind) && !(isCode(path) && taskView.isOutput(path)),
    );
    if (!taskView || !files?.length) return undefined;
    const results = resultsOf(taskView);
    return {
      key: [
        taskView.brief.digest,
        taskView.ownFiles.map(({ path }) => path),
        files.map(({ path, content }) => [path, content.sha256]),
      ],
      files,
      gather: async (reader, { signal }) => {
        const found: StraySolution[] = [];
        const pace = pacer(signal);
        for (const file of files) {
          const { sign, lines = [] } = (await signOf(file, await reader.read(file), results, taskView, pace)) ?? {};
          if (sign)
            found.push({
              path: file.path,
              sign,
              lines: holdsSecret(file.content) ? [] : quotable(lines).slice(0, MOST_QUOTED),
            });
        }
        return found;
      },
    };
  },
};
