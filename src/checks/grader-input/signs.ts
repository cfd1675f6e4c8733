import { codeOf, type PathWord, pathWordsOf, type TextFile } from '../../facts/brief/scripts.js';
import { saysAnswer, saysReference } from '../../facts/view/answer-names.js';
import type { FileNode } from '../../facts/view/file-tree.js';
import type { View } from '../../facts/view/view.js';
import { baseName, isWithin } from '../../util/paths.js';

/** How a script treats a file as the truth: it calls it so, compares with it, or also uses another of its name. */
export type Sign = 'called' | 'compared' | 'twin';

const ASSIGNED = /^\s*(?:(?:const|let|var|local|export|readonly) )?([\w.]+)\s*(?::[\w[\], ]+)?=(?!=)/;
const LOADS = /\b(open|load\w*|read\w*|cat|genfromtxt)\b/;
/** A list of the files that are expected to be there. */
const ABOUT_NAMES = /(files|paths|dirs|names|location|structure)$/i;
const COMPARES =
  /(^|[\s;({|&!])(cmp|diff)\s|filecmp\.|["'](cmp|diff)["']|=\s*"?\$\((cat|<)|\)"?\s+[!=]?=\s+"?\$\(|\bread\w*\(.*[=!]=.*\bread\w*\(/;

const isTruthName = (name = ''): boolean => (saysAnswer(name) || saysReference(name)) && !ABOUT_NAMES.test(name);

/** The lines that have a word, or a variable that was set to it. Each comes with the line after it. */
function usesOf({ line }: PathWord, code: string[]): { line: string; next: string }[] {
  const variable = ASSIGNED.exec(line)?.[1];
  const isUse = (each: string): boolean =>
    each === line ||
    (variable !== undefined &&
      each.split(/[^\w.]+/).some((word) => word === variable || word.startsWith(`${variable}.`)));
  return code.flatMap((each, at) => (isUse(each) ? { line: each, next: code[at + 1] ?? '' } : []));
}

/** Gives the sign, if any, for each file that a script names. */
export function signsIn(
  script: TextFile,
  found: Map<FileNode, PathWord>,
  view: View,
  workdir: string,
): (node: FileNode, word: PathWord) => Sign | undefined {
  const code = codeOf(script).map((line) => line.trim());
  const paths = [...pathWordsOf(script).map(({ text }) => text), ...Array.from(found.keys(), ({ path }) => path)];

  const hasTwin = ({ path, entry }: FileNode, word: PathWord): boolean =>
    paths.some((other) => {
      if (!other.startsWith('/') || baseName(other) !== baseName(path)) return false;
      const twin = view.tree.lookup(other);
      // The work is done in the work folder, so the truth is the one outside it.
      if (isWithin(path, workdir) && !isWithin(other, workdir)) return false;
      // One word that fits in two folders is not two paths.
      return twin?.entry.content?.sha256 !== entry.content?.sha256 && (!twin || found.get(twin)?.text !== word.text);
    });

  return (node, word) => {
    if (!node.entry.content || node.entry.size === 0) return undefined;
    const uses = usesOf(word, code);
    const isCalled = uses.some(({ line, next }) => {
      const isLoaded = line === word.line || LOADS.test(line);
      const isLoadedNext = line.startsWith('with ') && LOADS.test(next);
      return (
        (isLoaded && isTruthName(ASSIGNED.exec(line)?.[1])) || (isLoadedNext && isTruthName(ASSIGNED.exec(next)?.[1]))
      );
    });
    if (isCalled) return 'called';
    if (uses.some(({ line }) => COMPARES.test(line))) return 'compared';
    return hasTwin(node, word) ? 'twin' : undefined;
  };
}
