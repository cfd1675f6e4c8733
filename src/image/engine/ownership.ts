import { randomBytes } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { digestOf } from '../../util/text.js';

export const RUN_LABEL = 'audit-cleanroom.run';
const OWNER_LABEL = 'audit-cleanroom.owner';
const EXPIRY_LABEL = 'audit-cleanroom.expires';

/** Process ids can be compared only within one boot of one machine, and one PID namespace. */
export function processSpace(): string {
  try {
    return digestOf([readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'), readlinkSync('/proc/self/ns/pid')], 12);
  } catch {
    return digestOf(hostname(), 12);
  }
}

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

/** Labels what a run makes in the engine, so that a later run can tell whether its maker is dead. */
export class Ownership {
  readonly runId = randomBytes(6).toString('hex');
  private readonly space = processSpace();

  /** `lifetime` is longer than a live run needs anything that it makes. */
  constructor(private readonly lifetime: number) {}

  labels(): Record<string, string> {
    return {
      [RUN_LABEL]: this.runId,
      [OWNER_LABEL]: `${this.space}/${process.pid}`,
      [EXPIRY_LABEL]: new Date(Date.now() + this.lifetime).toISOString(),
    };
  }

  isAbandoned(labels: Record<string, string>): boolean {
    const [space, pid] = (labels[OWNER_LABEL] ?? '').split('/');
    return space === this.space ? !isAlive(Number(pid)) : Date.parse(labels[EXPIRY_LABEL] ?? '') < Date.now();
  }
}
