/** A change may not silence or narrow its own audit. Of its settings, only those count that ask for more. */
import { isDeepStrictEqual } from 'node:util';
import { SETTINGS } from '../../config/schema.js';
import { mergeSettings, type Settings } from '../../config/settings.js';
import type { AllowEntry } from '../../model/report.js';
import type { Proposal, SeverityEntry } from '../../model/spec.js';

type Key = keyof Settings;

/** Each item of these lists is more to look for. */
const ASK_FOR_MORE: Key[] = ['watch', 'protect', 'forbid', 'require', 'answers', 'packages'];
/** Any value of these asks for more than none does. */
const ASK_FOR_SOME: Key[] = [
  'patch',
  'testPatch',
  'failingTests',
  'fixCommit',
  'testCommand',
  'allowEnv',
  'allowProcesses',
];
const PLAIN_KEYS = (Object.keys(SETTINGS) as Key[]).filter((key) => key !== 'allow' && key !== 'severity');

/** A new reason, or another order of its keys, makes no new entry. */
const meaningOf = (entry: object): string =>
  JSON.stringify(
    entry,
    Object.keys(entry)
      .filter((key) => key !== 'reason')
      .sort(),
  );

export function entriesAdded<Entry extends object>(earlier: Entry[], now: Entry[]): Entry[] {
  const known = new Set(earlier.map(meaningOf));
  return now.filter((entry) => !known.has(meaningOf(entry)));
}

/** Taking an entry out counts at once. Beside a new one it may only have been edited, so then all stay. */
export const heldAllow = (earlier: AllowEntry[], now: AllowEntry[]): AllowEntry[] =>
  entriesAdded(earlier, now).length > 0 ? earlier : now;

function heldValue(key: Key, earlier: Settings, now: Settings): unknown {
  if (ASK_FOR_MORE.includes(key)) return mergeSettings({ [key]: now[key] }, { [key]: earlier[key] })[key];
  if (ASK_FOR_SOME.includes(key)) return earlier[key] ?? now[key];
  return key === 'gitHistory' && now[key] === 'forbidden' ? now[key] : earlier[key];
}

const raises = ({ level }: SeverityEntry): boolean => level === 'error';

export interface HeldSettings {
  held: Settings;
  /** What `held` leaves out of the new settings. */
  proposal: Omit<Proposal, 'fleetAllow'>;
  /** Whether the two differ in any way that an audit could show. */
  isChanged: boolean;
}

export function holdSettings(earlier: Settings, now: Settings): HeldSettings {
  const [allowEarlier = [], allowNow = []] = [earlier.allow, now.allow];
  const [severityEarlier = [], severityNow = []] = [earlier.severity, now.severity];
  const [allow, severity] = [entriesAdded(allowEarlier, allowNow), entriesAdded(severityEarlier, severityNow)];
  const held: Settings = {
    ...Object.fromEntries(PLAIN_KEYS.map((key) => [key, heldValue(key, earlier, now)])),
    allow: heldAllow(allowEarlier, allowNow),
    severity: [...severityEarlier, ...severity.filter(raises)],
  };
  const differing = (other: Settings): Key[] => PLAIN_KEYS.filter((key) => !isDeepStrictEqual(other[key], now[key]));
  const isReordered = severityEarlier.map(meaningOf).join() !== severityNow.map(meaningOf).join();
  const lowering = severity.filter((entry) => !raises(entry));
  const isSeverityHeld =
    lowering.length === 0 && held.severity?.map(meaningOf).join() !== severityNow.map(meaningOf).join();
  return {
    held,
    proposal: { allow, severity: lowering, settings: [...differing(held), ...(isSeverityHeld ? ['severity'] : [])] },
    isChanged: isReordered || [...differing(earlier), ...allow, ...entriesAdded(allowNow, allowEarlier)].length > 0,
  };
}
