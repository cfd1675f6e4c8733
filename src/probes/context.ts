import type { Bytes } from '../content/bytes.js';
import type { ScanPool } from '../content/pool.js';
import type { Spool } from '../content/spool.js';
import type { Session } from '../engine/session.js';
import type { GapDraft } from '../model/errors.js';
import type { Subtree } from '../model/runtime.js';
import type { Toolbox } from './toolbox.js';

/** What the probes of one container share. */
export interface ProbeContext {
  session: Session;
  toolbox: Toolbox;
  pool: ScanPool;
  /** Holds the container's files until its image's audit ends. */
  spool: Spool;
  gaps: GapDraft[];
  signal: AbortSignal;
}

export interface ReadSubtree extends Subtree {
  tar: Bytes;
}
