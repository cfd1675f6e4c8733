import type { Entry } from '../scan/entry.js';
import type { GapDraft } from '../util/gaps.js';

export interface Process {
  argv: string[];
  /** `NAME=value` */
  env: string[];
  /** Only for one that was alive when probed. */
  uid?: number;
}

/** All that is at `root` and below it in a container. */
export interface Subtree {
  root: string;
  entries: Entry[];
}

/** How a container's files differ from its image's, to be applied in this order. */
export interface ContainerFiles<Tree extends Subtree = Subtree> {
  deleted: string[];
  /** Folders whose own mode may have changed. Without an owner, the one below still holds. */
  folders: { path: string; mode: number; uid?: number; gid?: number }[];
  subtrees: Tree[];
  /** What `find` saw. The engine's archives leave sockets out. */
  listed: { path: string; type: 'socket' | 'file' }[];
}

export interface Output {
  name: string;
  text: string;
}

/** What a container showed besides its files. */
export interface Runtime {
  /** The container's own settings, where they may differ from the image's. */
  configured: Process;
  /** Alive when probed. */
  processes: Process[];
  /** Missing where nothing was traced. */
  trace?: TraceEvent[];
  output: Output[];
  /** Set where it was to check out the task's branch. */
  checkout?: { failure?: GapDraft };
}

/**
 * What a traced process did, or tried to. `error` is the errno of a failed attempt. `by` numbers the starts of
 * programs: a start and all that the program then did have the same one.
 */
export type TraceEvent = { error?: string; by?: number } & (
  | ({ kind: 'program'; path: string } & Process)
  /** `real` is where an opened path really led. A lookup, such as `stat`, opens nothing. A rename moves its first path. */
  | { kind: 'read' | 'write'; path: string; real?: string; isLookup?: boolean; isFolder?: boolean; isMoved?: boolean }
  | { kind: 'network'; address: string }
  /** The kernel kept this call's arguments from the tracer. `program` is what the process was running. */
  | { kind: 'hidden'; isProgram: boolean; program: string }
);

/** The processes that were alive, and every program that the tracer saw start or fail to. */
export function processesOf(runtime: Runtime | undefined): Process[] {
  return [...(runtime?.processes ?? []), ...(runtime?.trace ?? []).filter((event) => event.kind === 'program')];
}
