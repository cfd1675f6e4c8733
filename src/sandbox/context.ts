import type { Subtree } from '../facts/runtime.js';
import type { Session } from '../image/engine/session.js';
import type { Bytes } from '../scan/bytes.js';
import type { ScanPool } from '../scan/pool.js';
import type { Spool } from '../scan/spool.js';
import type { Toolbox } from './toolbox.js';

/** What the probes of one container share. */
export interface ProbeContext {
  session: Session;
  toolbox: Toolbox;
  pool: ScanPool;
  /** Holds the container's files until its image's audit ends. */
  spool: Spool;
  signal: AbortSignal;
}

export interface ReadSubtree extends Subtree {
  tar: Bytes;
}

/** Runs a step of probing, within a limit on its time. */
export type Probe = <T>(step: (context: ProbeContext) => Promise<T>) => Promise<T>;
