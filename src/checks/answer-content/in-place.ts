import { TELLING_WEIGHT } from '../../facts/answers/matcher.js';
import { quotable } from '../../facts/evidence-lines.js';
import type { Gatherer } from '../../facts/scene.js';
import { codeOf } from '../../facts/scripts/code.js';
import { pathsUsed, type TextFile } from '../../facts/scripts/script.js';
import { isCode } from '../../facts/view/file-roles.js';
import { LIMITS } from '../../util/limits.js';
import { baseName } from '../../util/paths.js';
import { groupBy } from '../../util/text.js';

/** A file that the solution would replace with the same code. */
export interface InPlace {
  path: string;
  /** The solution's name for it. */
  name: string;
  lines: string[];
}

const TOKEN = /"([^"]*)"|'([^']*)'|\w+|\S/g;
const IDLE = /^\s*(import \w|from \S+ import |print\(|console\.log\()/;
/** The share of the solution's code that has to be there. */
const NEARLY_ALL = 0.8;
const MOST_QUOTED = 3;

/** A larger file differs from any script by more than comments. The answer key still finds the solution in it. */
const mayBeScript = ({ size }: { size: number }): boolean => size <= 2 * LIMITS.scriptBytes;

/** What a file does, whatever its comments, quotes and layout. */
function essenceOf(script: TextFile, lines = codeOf(script)): string {
  // Indentation is a part of what Python does, and its width is not.
  const indents = [...new Set(lines.map((line) => line.search(/\S/)))].sort((a, b) => a - b);
  const depthOf = (line: string): string[] =>
    script.name.endsWith('.py') ? [`\n${indents.indexOf(line.search(/\S/))}`] : [];
  const tokensOf = (line: string): string[] =>
    Array.from(line.matchAll(TOKEN), ([token, double, single]) =>
      token.length > 1 && /^['"]/.test(token) ? `"${double ?? single}"` : token,
    );
  // A tab in a Makefile, or a line end in a list, may be the very fault.
  const isFreeForm = isCode(script.name) || script.name.endsWith('.json');
  return isFreeForm
    ? lines.flatMap((line) => [...depthOf(line), ...tokensOf(line)]).join(' ')
    : lines.map((line) => line.trimEnd()).join('\n');
}

/** A further import or message changes no result. */
function hasSameCode(solved: TextFile, text: string): boolean {
  const essence = (line: string): string => essenceOf(solved, [line.trim()]);
  const known = new Set(
    codeOf(solved)
      .filter((line) => IDLE.test(line))
      .map(essence),
  );
  const lines = codeOf({ name: solved.name, text }).filter((line) => !IDLE.test(line) || known.has(essence(line)));
  return essenceOf(solved) === essenceOf(solved, lines);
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
    const written = taskView.pathSet(pathsUsed(taskView.brief.solution, 'write'));
    if (!pairs.some(({ file }) => isCode(file.path) || written.has(file.path))) return undefined;
    return {
      key: [taskView.brief.digest, key?.wholes, pairs.map(({ file }) => [file.path, file.content.sha256])],
      files: pairs.map(({ file }) => file),
      gather: async (reader) => {
        const same: typeof pairs = [];
        for (const { script, file } of pairs) {
          const text = (await reader.read(file)).read().toString();
          if (hasSameCode(script, text)) same.push({ script, file });
        }
        const sizeOf = (scripts: TextFile[]): number =>
          [...new Set(scripts)].map((each) => essenceOf(each)).join('').length;
        const size = sizeOf(same.map(({ script }) => script));
        // A file that the solution leaves as it is does no harm where the work is in another.
        const isWorkLeft = pairs.some(({ script }) => !same.some((each) => each.script === script));
        if (isWorkLeft || size < TELLING_WEIGHT || size < NEARLY_ALL * sizeOf(solved)) return [];
        // The same bytes are a match of the answer key's.
        return same
          .filter(({ file }) => !key?.mayEqual(file.content))
          .map(({ script, file }) => {
            const lines = quotable(codeOf(script).map((line) => line.trim())).slice(0, MOST_QUOTED);
            return { path: file.path, name: script.name, lines: file.content.secrets ? [] : lines };
          });
      },
    };
  },
};
