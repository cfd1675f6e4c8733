import type { CheckedDraft, Redacted, Wording } from '../checks/draft.js';
import { CHECKS } from '../checks/index.js';
import { RUN_ADVICE } from '../checks/run-advice.js';
import type { TraceEvent } from '../facts/runtime.js';
import type { Scene } from '../facts/scene.js';
import type { Severity } from '../task/policy.js';
import { isWithin, outerPath } from '../util/paths.js';

type PathEvent = Extract<TraceEvent, { path: string }>;

interface Touch {
  verb: keyof typeof PAST_TENSE;
  error?: string;
}

const ATTEMPT_ADVICE = 'The attempt gave it nothing. Count this run only if the task lets the agent try.';
const PAST_TENSE = { run: 'ran', read: 'read', move: 'moved', change: 'changed', list: 'listed' };

/** A folder can be opened like a file, so the call alone does not always tell. */
function touchOf(event: PathEvent, isFolder: boolean): Touch {
  const { error } = event;
  if (event.kind === 'program') return { verb: 'run', error };
  if (event.kind === 'write') return { verb: event.isMoved ? 'move' : 'change', error };
  return { verb: event.isFolder || isFolder ? 'list' : 'read', error };
}

/** `ofUse` is the severity where the command gets at the bytes. */
function severityOf({ verb, error }: Touch, ofUse: Severity, isRule = false): Severity {
  if (verb === 'list') return 'note';
  return isRule || (!error && verb !== 'change') ? ofUse : 'warning';
}

type Facts = Touch & { what: string; severity: Severity; isSure: boolean };

function word({ facts: { verb, error, what, severity, isSure } }: Redacted<Facts>): Wording {
  const deed = error ? `tried to ${verb} ${what}, and failed (${error})` : `${PAST_TENSE[verb]} ${what}`;
  return {
    message: `The command ${deed}.${isSure ? '' : ' An audit is not sure that it is one.'}`,
    fix: error && severity !== 'note' ? ATTEMPT_ADVICE : RUN_ADVICE[severity],
  };
}

/** Of all that the checks found in the image, what the command went for. */
export function touches(scene: Scene, found: CheckedDraft[]): CheckedDraft[] {
  const { tree } = scene.view;
  const wereFiles = new Set(found.flatMap(({ path, file }) => (file && file.type !== 'dir' ? path : [])));
  const guards = CHECKS.flatMap(({ id: check, offLimits }) => {
    const own = found.filter((draft) => draft.check === check);
    return offLimits ? { ...offLimits, check, placesOf: offLimits.places(own, scene) } : [];
  });
  return (scene.runtime?.trace ?? []).flatMap((event) => {
    if (!('path' in event)) return [];
    const real = ('real' in event && event.real) || tree.realPath(event.path);
    const isMove = event.kind === 'write' && event.isMoved && !event.error;
    const movedAlong = isMove ? found.flatMap(({ path }) => (path && isWithin(path, real) ? outerPath(path) : [])) : [];
    const paths = [...new Set([event.path, real, ...movedAlong])];
    return guards.flatMap(({ check, what, isRule, placesOf }) =>
      placesOf(paths, event.kind === 'program').map(({ path, severity: ofUse }): CheckedDraft => {
        const touch = touchOf(event, tree.lookup(real)?.children !== undefined && !wereFiles.has(real));
        const severity = severityOf(touch, ofUse, isRule);
        const facts = { ...touch, what, severity, isSure: ofUse === 'error' };
        return { check, severity, place: 'file', path, exposure: tree.lookup(path)?.exposure, facts, word };
      }),
    );
  });
}
