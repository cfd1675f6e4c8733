import { type Piece, piecesOf } from '../../facts/brief/text-pieces.js';
import { quotable } from '../../facts/evidence-lines.js';
import { PHRASES } from '../../facts/guesses.js';
import type { Gatherer } from '../../facts/scene.js';
import { isProse } from '../../facts/view/file-roles.js';
import { holdsSecret } from '../../scan/entry.js';
import { pacer } from '../../util/time.js';

/** A file whose comments point at the faults that the agent is to find. */
export interface MarkedFaults {
  path: string;
  /** The first of those comments, each with its line's number. One that may hold a secret is only its number. */
  lines: string[];
}

const MARKS = [PHRASES.bugMark, PHRASES.wrongMark, PHRASES.issueMark];
const LONGEST_QUOTED = 300;
const MOST_QUOTED = 3;

function marksIn({ data, line: first }: Piece, mayQuote: boolean): string[] {
  return data
    .toString()
    .split(/\r\n?|\n/)
    .flatMap((line, at) => {
      if (!MARKS.some((mark) => mark.test(line))) return [];
      const quoted = mayQuote && line.length <= LONGEST_QUOTED ? quotable([line.trim()]) : [];
      return [`line ${first + at}`, ...quoted].join(': ');
    });
}

export const MARKED_FAULTS: Gatherer<MarkedFaults[]> = {
  name: 'marked-faults',
  empty: [],
  plan: ({ taskView }) => {
    const { instruction = '' } = taskView?.brief ?? {};
    if (!taskView || !PHRASES.findFaults.test(instruction) || PHRASES.tellsOfMarks.test(instruction)) return undefined;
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
