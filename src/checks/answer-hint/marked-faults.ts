import { isProse } from '../../facts/brief/names.js';
import { type Piece, piecesOf } from '../../facts/brief/text-pieces.js';
import type { Gatherer } from '../../facts/scene.js';
import { holdsSecret } from '../../scan/entry.js';
import { pacer } from '../../util/time.js';
import { quotable } from '../evidence-lines.js';

/** A file whose comments point at the faults that the agent is to find. */
export interface MarkedFaults {
  path: string;
  /** The first of those comments, each with its line's number. One that may hold a secret is only its number. */
  lines: string[];
}

const OPENER = String.raw`(?:^|\s)(?:#+|//+|/\*+|--|;+|%|<!--|\(\*|\{-)\s|^\s*(?:\*|"""|''')\s?`;
/** A longer number is that of a ticket. */
const NUMBER = String.raw`(?: #?\d{1,2})`;
const MARKS = [
  String.raw`\b(?:BUG|FLAW)(?:${NUMBER}| HERE)?(?:[:!]| -| \(|\s*$)`,
  String.raw`\b(?:WRONG|INCORRECT|MISSING|TYPO|VULNERABLE)\b`,
  String.raw`\b(?:Bug:|Bug${NUMBER}\b|(?:Issue|ISSUE|Problem|PROBLEM|Error|ERROR|Mistake|Flaw)${NUMBER}:)`,
  String.raw`\b(?:[Ii]ntentional|[Dd]eliberate|INTENTIONAL|DELIBERATE)(?:ly|LY)? (?:bug|error|typo|flaw|wrong|incorrect|broken|missing|BUG|ERROR|WRONG)`,
];
const MARKED = new RegExp(`(?:${OPENER}).{0,100}?(?:${MARKS.join('|')})`);
const LONGEST_QUOTED = 300;
const MOST_QUOTED = 3;

function marksIn({ data, line: first }: Piece, mayQuote: boolean): string[] {
  return data
    .toString()
    .split(/\r\n?|\n/)
    .flatMap((line, at) => {
      if (!MARKED.test(line)) return [];
      const quoted = mayQuote && line.length <= LONGEST_QUOTED ? quotable([line.trim()]) : [];
      return [`line ${first + at}`, ...quoted].join(': ');
    });
}

export const MARKED_FAULTS: Gatherer<MarkedFaults[]> = {
  name: 'marked-faults',
  empty: [],
  plan: ({ taskView }) => {
    if (!taskView?.brief.asksToFindFaults) return undefined;
    // What a build clones or unpacks is other people's code, and their comments are about other faults.
    const files = taskView.searchedFiles.filter(
      (file) =>
        file.content.kind === 'text' &&
        !isProse(file.path) &&
        (taskView.isInContext(file) || taskView.copiesByName(file)),
    );
    if (files.length === 0) return undefined;
    return {
      key: files.map(({ path, content }) => [path, content.sha256]),
      files,
      gather: async (reader, { signal }) => {
        const found: MarkedFaults[] = [];
        const pace = pacer(signal);
        for (const file of files) {
          for await (const piece of piecesOf(await reader.read(file), pace)) {
            const lines = marksIn(piece, !holdsSecret(file.content));
            if (lines.length === 0) continue;
            found.push({ path: file.path, lines: lines.slice(0, MOST_QUOTED) });
            break;
          }
        }
        return found;
      },
    };
  },
};
