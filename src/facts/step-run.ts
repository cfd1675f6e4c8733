/** What `--prove` saw a step's solution and tests do. It holds no byte of any file, and is cached. */
import type { ContentKind } from '../scan/entry.js';

/** The paths that a traced script went for, each in the order of its first use. */
export interface Accesses {
  /** Opened for reading, or run. */
  read: string[];
  /** Those, and the ones that it only asked about. */
  found: string[];
  /** It asked for them, and they were not there. What it then made itself is left out. */
  missed: string[];
  /** It gave them another name. */
  moved: string[];
}

/** What to do to the end of a file, so that it is an output to the byte. */
export type Ending = 'same' | 'add-newline' | 'drop-newline';

/** A file that the solution left. */
export interface Written {
  path: string;
  size: number;
  kind: ContentKind;
  isExecutable: boolean;
  sha256: string;
  /** The hashes of the files that differ from it by a final newline, with what makes them equal. */
  nearly: [sha256: string, ending: Ending][];
  /** For a short text: the checksums of its numbers and words, and how many lines it has. */
  values?: number[];
  lines?: number;
}

export interface StepRun {
  /** Missing where there is no solution. */
  written?: Written[];
  /** Each is missing where it was not traced. */
  bySolution?: Accesses;
  byTests?: Accesses;
  /** The solution reads each source, and its output equals it, but not because it copies it. */
  notCopies?: { source: string; target: string }[];
}
