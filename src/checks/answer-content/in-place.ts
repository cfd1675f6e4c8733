import { TELLING_WEIGHT } from '../../facts/answers/matcher.js';
import { isCode } from '../../facts/brief/names.js';
import { codeOf, type TextFile } from '../../facts/brief/scripts.js';
import type { Gatherer } from '../../facts/scene.js';
import { squeeze } from '../../scan/needles.js';
import { LIMITS } from '../../util/limits.js';
import { baseName } from '../../util/paths.js';
import { groupBy } from '../../util/text.js';
import { quotable } from '../evidence-lines.js';

/** A file that the solution would replace with nearly the same. */
export interface InPlace {
  path: string;
  /** The solution's name for it. */
  name: string;
  lines: string[];
}

const TRIFLE =
  /^\s*(print\b|echo\b[^>|]*$|puts\b|console\.\w+\(|log(ger|ging)?\.\w+\(|pass$|import\b|from \S+ import\b)/;
/** The share of the solution's code that has to be there. */
const NEARLY_ALL = 0.8;
const MOST_QUOTED = 3;

/** A larger file differs from any script by more than trifles. The answer key still finds the solution in it. */
const mayBeScript = ({ size }: { size: number }): boolean => size <= 2 * LIMITS.scriptBytes;

const workOf = (script: TextFile): string[] => codeOf(script).filter((line) => !TRIFLE.test(line));

/** What a file does, whatever its comments, messages, quotes and line breaks. */
function essenceOf(script: TextFile): string {
  const lines = workOf(script);
  // Indentation is a part of what Python does, and its width is not.
  const indents = [...new Set(lines.map((line) => line.search(/\S/)))].sort((a, b) => a - b);
  const depthOf = (line: string): string =>
    script.name.endsWith('.py') ? `\n${indents.indexOf(line.search(/\S/))}` : '';
  return lines.map((line) => depthOf(line) + squeeze(line)).join('');
}

const importsOf = (script: TextFile): string[] =>
  codeOf(script).filter((line) => /^\s*(import|from \S+ import)\b/.test(line));

function differsByTrifles(solved: TextFile, present: TextFile): boolean {
  const imported = new Set(importsOf(present).flatMap((line) => line.match(/\w+/g) ?? []));
  const essence = essenceOf(solved);
  // A missing import may be the very bug.
  const needed = importsOf(solved).flatMap((line) => line.match(/\w+$/) ?? []);
  return essence === essenceOf(present) && needed.every((name) => imported.has(name) || !essence.includes(name));
}

export const IN_PLACE: Gatherer<InPlace[]> = {
  name: 'solution-in-place',
  empty: [],
  plan: ({ taskView, key }) => {
    const solved = taskView?.brief.solutionFiles ?? [];
    if (!taskView || solved.length === 0) return undefined;
    const byName = groupBy(taskView.searchedFiles, ({ path }) => baseName(path));
    const pairs = solved.flatMap((script) =>
      (byName.get(baseName(script.name)) ?? []).filter(mayBeScript).map((file) => ({ script, file })),
    );
    // Data that the solution does not put there is its copy of an input.
    if (!pairs.some(({ file }) => isCode(file.path) || taskView.isOutput(file.path))) return undefined;
    return {
      key: [taskView.brief.digest, key?.wholes, pairs.map(({ file }) => [file.path, file.content.sha256])],
      files: pairs.map(({ file }) => file),
      gather: async (reader) => {
        const same: typeof pairs = [];
        for (const { script, file } of pairs) {
          const text = (await reader.read(file)).read().toString();
          if (differsByTrifles(script, { name: script.name, text })) same.push({ script, file });
        }
        const sizeOf = (scripts: TextFile[]): number => [...new Set(scripts)].map(essenceOf).join('').length;
        const size = sizeOf(same.map(({ script }) => script));
        // A file that the solution leaves as it is does no harm where the work is in another.
        const isWorkLeft = pairs.some(({ script }) => !same.some((each) => each.script === script));
        if (isWorkLeft || size < TELLING_WEIGHT || size < NEARLY_ALL * sizeOf(solved)) return [];
        // The same bytes are a match of the answer key's.
        return same
          .filter(({ file }) => !key?.mayEqual(file.content))
          .map(({ script, file }) => {
            const lines = quotable(workOf(script).map((line) => line.trim())).slice(0, MOST_QUOTED);
            return { path: file.path, name: script.name, lines: file.content.secrets ? [] : lines };
          });
      },
    };
  },
};
