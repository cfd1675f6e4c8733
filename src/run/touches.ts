import type { CheckedDraft, Redacted, Wording } from '../checks/draft.js';
import { CHECKS } from '../checks/index.js';
import { secretDraft, wordSecret } from '../checks/secret/finding.js';
import type { Scene } from '../facts/scene.js';
import { protectedFiles } from '../facts/view/protected.js';
import { splitVariable } from '../image/info.js';
import type { Judgement } from '../report/image-report.js';
import type { CommandOutcome } from '../sandbox/command.js';
import { hitOf } from '../scan/secrets/detector.js';
import type { Collected, GapDraft } from '../util/gaps.js';
import { isWithin } from '../util/paths.js';
import { plural } from '../util/text.js';

const VERBS = { program: 'run', read: 'read', write: 'change' };

function wordTouch({
  facts: { verb, what, error },
}: Redacted<{ verb: string; what: string; error?: string }>): Wording {
  return {
    message: `The command ${error ? 'tried to' : 'did'} ${verb} ${what}${error ? ` (${error})` : ''}.`,
    fix: 'Do not count this run. To see what else is within reach, audit the image.',
  };
}

/** Of all that the checks found in the image, what the command went for. */
function touches(scene: Scene, found: CheckedDraft[]): CheckedDraft[] {
  const { tree } = scene.view;
  const guards = CHECKS.flatMap(({ id: check, offLimits }) => {
    const own = found.filter((draft) => draft.check === check);
    return offLimits ? { check, what: offLimits.what, placesOf: offLimits.places(own, scene) } : [];
  });
  return (scene.runtime?.trace ?? []).flatMap((event) => {
    if (!('path' in event)) return [];
    const paths = [...new Set([event.path, ('real' in event && event.real) || tree.realPath(event.path)])];
    return guards.flatMap(({ check, what, placesOf }) =>
      placesOf(paths, event.kind === 'program').map(({ path, severity }): CheckedDraft => {
        const facts = { verb: VERBS[event.kind], what, error: event.error };
        return { check, severity, place: 'file', path, exposure: tree.lookup(path)?.exposure, facts, word: wordTouch };
      }),
    );
  });
}

function traceGaps({ view, task, runtime, values }: Scene): GapDraft[] {
  const events = runtime?.trace ?? [];
  const guarded = protectedFiles(view, task.protect).map(({ node }) => node.path);
  const hidden = events.filter(
    (event) => event.kind === 'hidden' && !guarded.includes(view.tree.realPath(event.program || '/')),
  );
  const wroteToMemory = events.some(
    (event) => event.kind === 'write' && !event.error && isWithin(event.path, '/dev/shm'),
  );
  const gaps: GapDraft[] = [];
  if (hidden.length > 0)
    gaps.push({
      probe: 'trace',
      reason: `the kernel hid the arguments of ${plural(hidden.length, 'call')} from the tracer`,
    });
  if (wroteToMemory && values.all.some(({ isFresh }) => isFresh))
    gaps.push({
      probe: 'files',
      path: '/dev/shm',
      reason: 'the command wrote there, and that ended with it, unsearched for the passed values',
    });
  return gaps;
}

function withheldLine({ values }: Scene, { stream, match }: NonNullable<CommandOutcome['withheld']>): CheckedDraft {
  const word: typeof wordSecret = (finding) => {
    const { message, fix } = wordSecret(finding);
    return { message: `${message} It was withheld, and the command was stopped.`, fix };
  };
  const draft = secretDraft(hitOf(match), 'output', { subject: `A line of ${stream}` }, values);
  return { ...draft, check: 'secret', name: values.byKey.get(match.rule)?.name ?? stream, word };
}

/** For `run`. The image's own leaks are an audit's business, and here only what the command did counts. */
export function judgeCommand(
  judgement: Judgement,
  scene: Scene,
  argv: string[],
  outcome?: CommandOutcome,
): Collected<Judgement> {
  const { exitCode = null, stopped = false, withheld } = outcome ?? {};
  const given = new Set(scene.runtime?.configured.env.map((variable) => splitVariable(variable)[0]));
  const isCommands = ({ place, layer, name = '' }: CheckedDraft): boolean =>
    place === 'process' || (place === 'file' && layer === undefined) || (place === 'env' && !given.has(name));
  const drafts = [
    ...judgement.drafts.filter((draft) => draft.check === 'secret' && isCommands(draft)),
    ...touches(scene, judgement.drafts),
    ...(withheld ? [withheldLine(scene, withheld)] : []),
  ];
  return { value: { ...judgement, drafts, command: { argv, exitCode, stopped } }, gaps: traceGaps(scene) };
}
