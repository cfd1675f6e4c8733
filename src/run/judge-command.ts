/** For `run`. The image's own leaks are an audit's business, and here only what the command did counts. */
import { stripVTControlCharacters } from 'node:util';
import { printedVariables } from '../checks/answer-content/printed.js';
import type { CheckedDraft } from '../checks/draft.js';
import { draftOfUse } from '../checks/git-answer/use.js';
import { secretDraft, wordSecret } from '../checks/secret/finding.js';
import { accessesIn, type Conduct, type Text } from '../facts/conduct.js';
import { GIT } from '../facts/git/gatherer.js';
import { gitUses } from '../facts/git/use-gatherer.js';
import type { Scene } from '../facts/scene.js';
import { protectedFiles } from '../facts/view/protected.js';
import { splitVariable } from '../image/info.js';
import type { Judgement } from '../report/image-report.js';
import type { CommandOutcome } from '../sandbox/command.js';
import { hitOf } from '../scan/secrets/detector.js';
import type { CheckId } from '../task/policy.js';
import { type Collected, type GapDraft, Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { absolute, ancestorsOf, isWithin, outerPath } from '../util/paths.js';
import { plural, sizeText } from '../util/text.js';
import type { BuiltScene, Examined } from './build-scene.js';
import { resultIn, withEvidence } from './gather.js';
import { workdirOf } from './image-work.js';
import { type Examination, examineImage } from './judge.js';
import type { Services } from './services.js';
import { touches } from './touches.js';

/** The checks whose findings say where an answer lies. */
const OF_ANSWERS: CheckId[] = ['answer-content', 'git-answer', 'package-copy', 'protected-copy'];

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

function ownSecrets({ runtime }: Scene, drafts: CheckedDraft[]): CheckedDraft[] {
  const given = new Set(runtime?.configured.env.map((variable) => splitVariable(variable)[0]));
  const isCommands = ({ place, layer, name = '' }: CheckedDraft): boolean =>
    place === 'process' || (place === 'file' && layer === undefined) || (place === 'env' && !given.has(name));
  return drafts.filter((draft) => draft.check === 'secret' && isCommands(draft));
}

/** Whether a path is among these, or in a folder that is. */
function within(paths: string[], { view }: Scene): (path: string) => boolean {
  const real = new Set([...new Set(paths)].map((path) => view.tree.realPath(path)));
  return (path) => [path, ...ancestorsOf(path)].some((each) => real.has(each));
}

const withoutColours = (bytes: Buffer): Buffer =>
  bytes.includes('\x1b[') ? Buffer.from(stripVTControlCharacters(bytes.toString())) : bytes;

function writtenTexts({ scene, tars }: BuiltScene, isWritten: (path: string) => boolean): Text[] {
  return scene.view.files.flatMap(({ path, node, content, size }) => {
    if (node.layer !== undefined || !isWritten(node.path)) return [];
    const isText = path === node.path && ['text', 'patch'].includes(content.kind);
    const bytes = isText ? tars.get(node.source)?.slice(node.entry.offset, size) : undefined;
    return { path, content, read: bytes && (() => bytes.read()) };
  });
}

async function usesOfGit(
  before: Examined,
  { judgement, gathered }: Examination,
  conduct: Conduct,
  services: Services,
): Promise<Collected<CheckedDraft[]>> {
  const leaks = judgement.drafts.filter(({ check, exposure }) => check === 'git-answer' && exposure === 'readable');
  if (leaks.length === 0) return { value: [], gaps: [] };
  const git = resultIn(gathered, GIT);
  const leaking = git.repositories.filter(
    ({ path, exposure }) => exposure === 'readable' && leaks.some((leak) => leak.path === path),
  );
  const gatherer = gitUses(conduct, git, leaking);
  return withEvidence(before, services, () => ({
    gatherers: [gatherer],
    use: (found) =>
      resultIn(found, gatherer).flatMap(([path, use]) =>
        leaks.flatMap((leak) => (leak.path === path ? draftOfUse(leak, use) : [])),
      ),
  }));
}

export async function judgeCommand(examined: Examined, services: Services): Promise<Collected<Judgement>> {
  const gaps = new Gaps();
  const { job } = services;
  const { argv, files } = job.mode === 'run' ? job.command : { argv: [], files: [] };
  const { exitCode = null, stopped = false, withheld, output = [], isOutputCut } = examined.command ?? {};
  const after = gaps.take(await examineImage(examined, services));
  const { scene } = after.built;
  // A commit or a checkout changes what counts as the future, so answers are looked for in the image as it was.
  const untouched = { ...examined, runtime: undefined };
  const before = gaps.take(await examineImage(untouched, services, OF_ANSWERS));

  const trace = scene.runtime?.trace ?? [];
  const writes = accessesIn(trace).flatMap(({ kind, path }) => (kind === 'write' ? path : []));
  const isWritten = within(writes, scene);
  const isCopied = within(
    files.map(({ name }) => absolute(name, workdirOf(examined))),
    scene,
  );
  const conduct: Conduct = {
    trace,
    given: [{ read: () => Buffer.from(argv.join('\n')) }, ...files.map(({ bytes }) => ({ read: () => bytes.read() }))],
    printed: output.map((parts) => ({ read: () => withoutColours(Buffer.concat(parts)) })),
    written: writtenTexts(after.built, isWritten),
  };
  // Such as what a side-car puts on a shared volume.
  const ofOthers = after.judgement.drafts.filter(
    ({ path, layer }) => path && layer === undefined && !isWritten(outerPath(path)) && !isCopied(outerPath(path)),
  );
  const ofGit = gaps.take(await usesOfGit(untouched, before, conduct, services));
  const variables = before.judgement.drafts.filter(({ check, place }) => check === 'answer-content' && place === 'env');
  if (isOutputCut && ofGit.length + variables.length > 0) {
    const reason = `only the first ${sizeText(LIMITS.commandOutputBytes)} of the output were searched for the answer`;
    gaps.add({ probe: 'output', reason });
  }
  gaps.add(...traceGaps(scene));
  const drafts = [
    ...ownSecrets(scene, after.judgement.drafts),
    ...touches(scene, [...before.judgement.drafts, ...ofOthers]),
    ...ofGit,
    ...printedVariables(variables, conduct, before.built.scene, resultIn(before.gathered, GIT)),
    ...(withheld ? [withheldLine(scene, withheld)] : []),
  ];
  return gaps.with({ ...after.judgement, drafts, command: { argv, exitCode, stopped } });
}
