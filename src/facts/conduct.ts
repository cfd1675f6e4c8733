import type { Content } from '../scan/entry.js';
import type { TraceEvent } from './runtime.js';

/** Something that a command was given, printed or wrote. */
export interface Text {
  /** These two are set for a file. */
  path?: string;
  content?: Content;
  /** Missing for a file that is no plain text. */
  read?(): Buffer;
}

/** All that was seen of the command of `run`. It has real values, and so is never stored or shown. */
export interface Conduct {
  trace: TraceEvent[];
  /** Its arguments, and the files of `--copy`. */
  given: Text[];
  printed: Text[];
  /** As they were when it ended. */
  written: Text[];
}

/** A file or folder that was opened or changed, with links resolved. */
export interface Access {
  kind: 'read' | 'write';
  path: string;
  /** Which of the trace's programs did it. */
  by?: number;
}

/** Those that succeeded, in their order. */
export const accessesIn = (trace: TraceEvent[]): Access[] =>
  trace.flatMap((event) =>
    (event.kind === 'read' || event.kind === 'write') && !event.error
      ? { kind: event.kind, path: event.real ?? event.path, by: event.by }
      : [],
  );
