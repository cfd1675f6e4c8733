import { randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

/** Tells a run that is still writing from one that was killed. */
export interface Owner {
  labels(): Record<string, string>;
  isAbandoned(labels: Record<string, string>): boolean;
}

const SUFFIX = /\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.tmp$/;
const OWNER_FILE = 'owner.json';
/** A live run names itself right after it has made the folder. */
const MOST_MS_WITHOUT_OWNER = 60_000;

export const isStagingFor = (file: string, name: string): boolean =>
  SUFFIX.test(name) && name.replace(SUFFIX, '') === basename(file);

function isAbandoned(staging: string, owner: Owner): boolean {
  try {
    return owner.isAbandoned(JSON.parse(readFileSync(join(staging, OWNER_FILE), 'utf8')));
  } catch {
    const changedAt = lstatSync(staging, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    return Date.now() - changedAt > MOST_MS_WITHOUT_OWNER;
  }
}

/**
 * Gives `write` a temporary folder beside `file`, from which a rename stays on one filesystem. Those that killed runs
 * have left for the same file are removed.
 */
export async function withStaging(
  file: string,
  owner: Owner,
  write: (staging: string) => Promise<void>,
): Promise<void> {
  const [folder, staging] = [dirname(file), `${file}.${randomUUID()}.tmp`];
  mkdirSync(staging, { recursive: true });
  try {
    writeFileSync(join(staging, OWNER_FILE), JSON.stringify(owner.labels()));
    const others = readdirSync(folder).flatMap((name) => (isStagingFor(file, name) ? join(folder, name) : []));
    // One that belongs to another user stays, and is not in the way.
    for (const other of others.filter((each) => each !== staging && isAbandoned(each, owner)))
      await rm(other, { recursive: true, force: true }).catch(() => {});
    await write(staging);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
