import type { TraceEvent } from '../facts/runtime.js';
import type { Accesses } from '../facts/step-run.js';

export function accessesIn(events: TraceEvent[]): Accesses {
  const [read, found, missed, made] = [new Set<string>(), new Set<string>(), new Set<string>(), new Set<string>()];
  const moved = events.flatMap((event) => (event.kind === 'write' && event.isMoved && !event.error ? event.path : []));
  for (const event of events) {
    if (!('path' in event)) continue;
    if (event.kind === 'write') made.add(event.path);
    else if (event.error === 'ENOENT') missed.add(event.path);
    else if (!event.error) {
      const path = ('real' in event && event.real) || event.path;
      found.add(path);
      if (!('isLookup' in event)) read.add(path);
    }
  }
  return { read: [...read], found: [...found], missed: [...missed].filter((path) => !made.has(path)), moved };
}

export function joinAccesses(...all: (Accesses | undefined)[]): Accesses {
  const union = (key: keyof Accesses): string[] => [...new Set(all.flatMap((each) => each?.[key] ?? []))];
  return { read: union('read'), found: union('found'), missed: union('missed'), moved: union('moved') };
}
