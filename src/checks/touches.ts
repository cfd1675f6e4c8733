import type { Draft } from '../model/draft.js';
import type { GapDraft } from '../model/errors.js';
import { pathMatcher } from '../model/glob.js';
import { isWithin } from '../model/paths.js';
import { plural } from '../model/text.js';
import { protectedFiles } from '../tree/protected.js';
import type { Evidence } from './check.js';
import { SUSPICION } from './files.js';

type Checked = Draft & { check: string };

const WHAT: Record<string, string> = {
  'protected-readable': 'a protected file',
  'protected-copy': 'a copy of a protected file',
  'answer-content': 'a file that holds the answer',
  'package-copy': 'another copy of the package',
  'git-answer': 'the objects of a repository that holds the answer',
  'forbidden-file': 'a forbidden path',
};

/** What `run` reports: of all that the checks found in the image, what the command went for. */
export function touchedBy({ view, spec, runtime, values }: Evidence, found: Checked[], gaps: GapDraft[]): Checked[] {
  const guarded = protectedFiles(view, spec.protect).map(({ node }) => node.path);
  const places = [
    ...guarded.map((path) => ({ check: 'protected-readable', path, severity: 'error' as const })),
    // Only a name, or only a suspicion, stays a warning; so does git, which opens its packs for any command.
    ...found.flatMap(({ check, path, identity }) => {
      const isSure = check !== 'git-answer' && identity !== SUSPICION;
      const place = check === 'git-answer' ? `${path}/objects` : path?.split('!')[0];
      return WHAT[check] && path && place
        ? { check, path: place, severity: isSure ? ('error' as const) : ('warning' as const) }
        : [];
    }),
  ];
  const isForbidden = pathMatcher(spec.forbid.flatMap((glob) => [glob, `${glob}/**`]));
  const events = runtime?.trace ?? [];

  const hidden = events.filter(
    (event) => event.kind === 'hidden' && !guarded.includes(view.tree.realPath(event.program || '/')),
  );
  if (hidden.length > 0)
    gaps.push({
      probe: 'trace',
      reason: `the kernel hid the arguments of ${plural(hidden.length, 'call')} from the tracer`,
    });

  const inMemory = events.find((event) => event.kind === 'write' && !event.error && isWithin(event.path, '/dev/shm'));
  if (inMemory && values.all.some(({ isFresh }) => isFresh)) {
    gaps.push({
      probe: 'files',
      path: '/dev/shm',
      reason: 'the command wrote there, and that ended with it, unsearched for the passed values',
    });
  }

  return events.flatMap((event) => {
    if (!('path' in event)) return [];
    const paths = [...new Set([event.path, ('real' in event && event.real) || view.tree.realPath(event.path)])];
    const hits = [
      ...paths
        .filter(isForbidden)
        .slice(-1)
        .map((path) => ({ check: 'forbidden-file', path, severity: 'error' as const })),
      ...places.filter(({ check, path }) => check !== 'forbidden-file' && paths.some((each) => isWithin(each, path))),
    ];
    const verb = { program: 'run', read: 'read', write: 'change' }[event.kind];
    // A protected program is there to be run.
    return hits
      .filter(({ check }) => !(event.kind === 'program' && check === 'protected-readable'))
      .map(({ check, path, severity }) => ({
        check,
        severity,
        place: 'file',
        path,
        exposure: view.tree.lookup(path)?.exposure,
        message: `The command ${event.error ? `tried to ${verb}` : `did ${verb}`} ${WHAT[check]}${event.error ? ` (${event.error})` : ''}.`,
        fix: 'Do not count this run. To see what else is within reach, audit the image.',
      }));
  });
}
