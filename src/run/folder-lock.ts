import { randomBytes, randomInt } from 'node:crypto';
import { mkdir, readdir, rmdir, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { isAlive, processSpace } from '../image/engine/ownership.js';
import { pause } from '../util/time.js';

// Each run makes a lock under a name of its own and then looks for others, so no two ever take over the same dead one.
// A lock is an empty folder, which git does not take for a change.
const LOCK = /^\.lock-(\w+)-(\d+)-\w+$/;
const HEARTBEAT = 1000;
/** A lock that was not touched for so long is dead. A process id says more, but it may have been given out again. */
const LONGEST_SILENCE = { elsewhere: 60_000, here: 3_600_000 };
/** Two runs that start together see each other, so each steps back for a random time. */
const ATTEMPTS = 5;

const touchedAt = async (lock: string): Promise<number | undefined> =>
  (await stat(lock).catch(() => undefined))?.mtimeMs;

/** Of a run on another machine or in another container only the heartbeat tells, so this waits for it. */
async function isHeld(folder: string, name: string, signal: AbortSignal): Promise<boolean> {
  const [, space, pid] = LOCK.exec(name) ?? [];
  const touched = await touchedAt(join(folder, name));
  if (touched === undefined) return false;
  if (space === processSpace()) return isAlive(Number(pid)) && Date.now() - touched < LONGEST_SILENCE.here;
  // The clocks may differ, so even an old lock is watched for a moment, and one from the future not for ever.
  const end = Math.max(Math.min(touched, Date.now()) + LONGEST_SILENCE.elsewhere, Date.now() + 2 * HEARTBEAT);
  while (Date.now() < end) {
    await pause(HEARTBEAT / 4, signal);
    const now = await touchedAt(join(folder, name));
    if (now !== touched) return now !== undefined;
  }
  return false;
}

/** Clears the locks of dead runs on the way. */
async function isHeldByAnother(folder: string, own: string, signal: AbortSignal): Promise<boolean> {
  for (const name of (await readdir(folder)).filter((each) => LOCK.test(each) && each !== own)) {
    if (await isHeld(folder, name, signal)) return true;
    await rmdir(join(folder, name)).catch(() => {});
  }
  return false;
}

/** Returns the step that unlocks it, or undefined where another run has the folder. */
export async function lockFolder(folder: string, signal: AbortSignal): Promise<(() => Promise<void>) | undefined> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const name = `.lock-${processSpace()}-${process.pid}-${randomBytes(4).toString('hex')}`;
    const lock = join(folder, name);
    await mkdir(lock);
    const heartbeat = setInterval(() => utimes(lock, new Date(), new Date()).catch(() => {}), HEARTBEAT).unref();
    const unlock = async (): Promise<void> => {
      clearInterval(heartbeat);
      await rmdir(lock).catch(() => {});
    };
    let isOurs = false;
    try {
      isOurs = !(await isHeldByAnother(folder, name, signal));
    } finally {
      if (!isOurs) await unlock();
    }
    if (isOurs) return unlock;
    await pause(randomInt(50), signal);
  }
  return undefined;
}
