import type { TraceEvent } from '../facts/runtime.js';
import type { Redactor } from '../scan/secrets/redactor.js';
import { shorten, sortedBy, uniqueBy } from '../util/text.js';
import type { Activity } from './report.js';

const LONGEST_ARGUMENT = 2000;

const sortedOnce = <T>(items: T[]): T[] => sortedBy(uniqueBy(items, JSON.stringify), JSON.stringify);

/** Sorted, each thing once, and without process ids, so that two runs can be compared line by line. */
export function activityOf(events: TraceEvent[], redactor: Redactor): Activity {
  const activity: Activity = { programs: [], files: [], network: [] };
  const clean = (path: string): string => redactor.text(path.replace(/^\/proc\/\d+(\/task\/\d+)?/, '/proc/PID'));
  for (const event of sortedOnce(events.map((each) => ({ ...each, by: undefined })))) {
    const { error } = event;
    if (event.kind === 'program') {
      activity.programs.push({
        path: clean(event.path),
        argv: redactor.argv(event.argv).map((word) => shorten(word, LONGEST_ARGUMENT)),
        error,
      });
    } else if (event.kind === 'network') activity.network.push({ address: clean(event.address), error });
    else if (event.kind !== 'hidden') activity.files.push({ path: clean(event.path), access: event.kind, error });
  }
  // A search along PATH fails in each folder before the one that has the program.
  const started = new Set(activity.programs.filter(({ error }) => !error).map(({ argv }) => JSON.stringify(argv)));
  const programs = activity.programs.filter(
    ({ error, argv }) => error !== 'ENOENT' || !started.has(JSON.stringify(argv)),
  );
  return { programs: sortedOnce(programs), files: sortedOnce(activity.files), network: sortedOnce(activity.network) };
}
