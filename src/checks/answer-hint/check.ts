import type { GitFacts, GitHints } from '../../facts/git/facts.js';
import { GIT } from '../../facts/git/gatherer.js';
import { workTreesOf } from '../../facts/git/inspect-git.js';
import type { Scene } from '../../facts/scene.js';
import { isManifest } from '../../facts/view/file-roles.js';
import type { FileNode } from '../../facts/view/file-tree.js';
import { absolute, isWithin, outerPath, parentOf } from '../../util/paths.js';
import { durationText, groupBy, plural, someOf, uniqueBy } from '../../util/text.js';
import { defineCheck } from '../check.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { locate, locateFolder, removalAdvice, SUSPICION } from '../files.js';
import { type Offer, REMOVE } from '../offer.js';
import { BUILT_CRATES, type BuiltCrate } from './built-crates.js';
import { type CompiledFile, compiledFilesIn, OTHER_HASHES, staleAmong } from './compiled.js';
import { GENERATORS, type Generator } from './generators.js';
import { MARKED_FAULTS, type MarkedFaults } from './marked-faults.js';
import { patchedPaths } from './patched.js';
import { STRAY_SOLUTIONS, type StraySolution } from './stray-solutions.js';
import { fileTimes, type Times, timesWithoutGit } from './times.js';

type Facts =
  | Times
  | { kind: 'backup'; original: string }
  | { kind: 'compiled'; sources: string[]; isMissing: boolean; isImported: boolean }
  | { kind: 'crate'; sources: string[] }
  | { kind: 'program'; sign: keyof typeof PROGRAMS; lines: string[] }
  | { kind: 'message'; subjects: string[] };

const STRAY_ADVICE = 'Check that the agent is meant to have it. If it solves the task, take it out of the image.';
const PROGRAMS: Record<StraySolution['sign'] | 'generator' | 'marks', Wording> = {
  marks: {
    message: 'Its comments point at faults that the instruction asks the agent to find.',
    fix: 'Take those comments out of the copy in the image. If they are meant as help, say so in the instruction.',
  },
  names: {
    message: 'The instruction asks the agent to write its result to this path, so it may hold a solution.',
    fix: STRAY_ADVICE,
  },
  'filled-in': {
    message: 'It has exactly the fields that the instruction asks for, already filled in.',
    fix: STRAY_ADVICE,
  },
  generator: {
    message: "The build ran it to make the task's data, and left it behind. It may show how the answer was planted.",
    fix: 'Run it in a stage of its own or from a bind mount (`RUN --mount=type=bind`), so that only its data is in the image.',
  },
  writes: {
    message: 'It writes the result that the agent is asked to write, so it may be a solution.',
    fix: STRAY_ADVICE,
  },
  script: {
    message: 'It is a script, but is named like another kind of file, so it may be a solution.',
    fix: STRAY_ADVICE,
  },
  reply: { message: "It reads like a model's reply to a task, so it may hold a solution.", fix: STRAY_ADVICE },
};
const MOST_SHOWN = 5;
/** An error at the same path says more. */
const HINT = { severity: 'warning', identity: SUSPICION, givesWay: true } as const;

function readableAt({ view }: Scene, path: string): FileNode[] {
  const node = view.tree.lookup(path, false);
  return node?.exposure === 'readable' ? [node] : [];
}

function leftovers(scene: Scene, { backups, messages, submodule }: GitHints): Draft<Facts>[] {
  const patched = patchedPaths(scene, submodule);
  const at = (path: string, facts: Facts): Draft<Facts>[] =>
    readableAt(scene, path).map((node) => ({ ...locate(node), ...HINT, facts }));
  return [
    // `sed -i.bak` is how many builds pin a version.
    ...backups.flatMap(({ path, original }) =>
      isManifest(original) && !patched.has(original) ? [] : at(path, { kind: 'backup', original }),
    ),
    ...[...groupBy(messages, ({ path }) => path)].flatMap(([path, some]) =>
      at(path, { kind: 'message', subjects: some.map(({ subject }) => subject) }),
    ),
  ];
}

function staleCompiled(scene: Scene, git: GitFacts, otherHashes: string[]): Draft<Facts>[] {
  const [tracked, roots] = [new Set(git.tracked), workTreesOf(git, scene.workdir)];
  const patched = new Set(roots.flatMap((root) => Array.from(patchedPaths(scene), (path) => `${root}/${path}`)));
  const compiled = compiledFilesIn(scene.view).filter(
    ({ pyc }) =>
      !tracked.has(pyc.content.blobId) &&
      !scene.taskView?.namesItself(pyc.path) &&
      roots.some((root) => isWithin(pyc.path, root)),
  );
  const folders = groupBy(staleAmong(compiled, otherHashes, patched), ({ pyc }) => parentOf(pyc.path));
  return [...folders].flatMap(([folder, files]) =>
    (files.length > MOST_SHOWN ? [files] : files.map((file) => [file])).map((some): Draft<Facts> => {
      const [{ pyc, source }] = some as [CompiledFile];
      const isImported = !pyc.path.includes('/__pycache__/');
      return {
        ...(some.length > 1 ? locateFolder(pyc.node, folder) : locate(pyc.node)),
        ...HINT,
        facts: {
          kind: 'compiled',
          sources: some.map(({ sourcePath }) => sourcePath).sort(),
          isMissing: !source,
          isImported,
        },
      };
    }),
  );
}

function builtCrates(scene: Scene, crates: BuiltCrate[]): Draft<Facts>[] {
  return crates.flatMap(({ path, sources }) =>
    readableAt(scene, path).map((node) => ({ ...locate(node), ...HINT, facts: { kind: 'crate', sources } })),
  );
}

function leftPrograms(
  scene: Scene,
  generators: Generator[],
  strays: StraySolution[],
  marked: MarkedFaults[],
): Draft<Facts>[] {
  const all = [
    ...generators.map((each) => ({ ...each, sign: 'generator' as const })),
    ...strays,
    ...marked.map((each) => ({ ...each, sign: 'marks' as const })),
  ];
  return uniqueBy(all, ({ path }) => path).flatMap(({ path, sign, lines }) =>
    readableAt(scene, outerPath(path)).map((node) => ({
      ...locate(node, path),
      ...HINT,
      facts: { kind: 'program', sign, lines },
    })),
  );
}

function word(finding: Redacted<Facts>): Wording {
  const { facts } = finding;
  if (facts.kind === 'times') {
    const { paths, seconds, arePatched } = facts;
    const when = `${durationText(Math.abs(seconds) * 1000)} ${seconds < 0 ? 'before' : 'after'} the rest`;
    return {
      message: `${plural(paths.length, 'file was', 'files were')} written ${when}, which ${arePatched ? 'points at the files of the patch' : 'may point at the fix'}: ${someOf(paths, MOST_SHOWN)}.`,
      fix: 'Give all tracked files the same modification time (`git ls-files -z | xargs -0 touch -c -h -r .`) after the last step that writes to them, and before any step that compiles them.',
      evidence: paths.slice(0, MOST_SHOWN),
    };
  }
  if (facts.kind === 'backup') {
    return {
      message: `It is left over from a change to ${facts.original}, and so points at that file.`,
      fix: removalAdvice(finding),
    };
  }
  if (facts.kind === 'crate') {
    return {
      message: `It was compiled from another version of ${someOf(facts.sources)}, of just the size that the patch gives.`,
      fix: 'Run `cargo clean` in the step that builds the fixed tree, and build again from the base.',
    };
  }
  if (facts.kind === 'program') return { ...PROGRAMS[facts.sign], evidence: facts.lines };
  if (facts.kind === 'message') {
    return {
      message: `It keeps the subject of a commit, or the name of a branch, that is gone, which may name the fix: ${someOf(facts.subjects)}`,
      // A reftable holds the refs too, so it must stay.
      fix: /\/(logs|reftable)\//.test(finding.path ?? '')
        ? 'Run `git reflog expire --expire=now --all && git pack-refs --all` in the step that makes it.'
        : 'Delete this file in the step that makes it.',
      evidence: facts.subjects.slice(0, MOST_SHOWN),
    };
  }
  const { sources, isMissing } = facts;
  const which = sources.length > 1 ? 'are missing or have changed' : isMissing ? 'is missing' : 'has changed since';
  return {
    message: `It was compiled from ${someOf(sources)}, which ${which}. It can be decompiled.`,
    fix:
      facts.isMissing && facts.isImported
        ? 'Python imports it in place of its source, so delete it only if the task runs without it. If the task ships it on purpose, allow its path with "check": "answer-hint".'
        : removalAdvice(finding),
  };
}

function repair({ facts, path = '' }: Draft<Facts>, scene: Scene & { git: GitFacts }): Offer | undefined {
  if (facts.kind === 'times') {
    // The test patch may have been applied and reverted at a time of its own.
    const hints = scene.git.hints.find(({ workTree }) => workTree === path);
    const patched = patchedPaths(scene, hints?.submodule);
    const others = hints?.apart.flatMap(({ paths }) => paths.filter((each) => patched.has(each))) ?? [];
    const paths = [...new Set([...facts.paths, ...others])].map((each) => absolute(each, path));
    return { action: 'even-times', paths, workTree: path, time: facts.usualTime };
  }
  if (facts.kind === 'compiled' && facts.isImported) return { refusal: 'Python may import it in place of its source.' };
  if (facts.kind === 'crate')
    return { refusal: 'The rest of its build may have the fix too. Build it again from the base.' };
  const isDispensable = facts.kind === 'message' ? !path.includes('/reftable/') : facts.kind !== 'program';
  return isDispensable ? REMOVE : { refusal: 'Only a person can tell whether the task needs this file.' };
}

export const answerHint = defineCheck({
  id: 'answer-hint',
  summary: 'Hints at the answer: file times, leftovers of a patch, stale compiled files',
  modes: ['full', 'no-start'],
  evidence: {
    git: GIT,
    otherHashes: OTHER_HASHES,
    crates: BUILT_CRATES,
    generators: GENERATORS,
    strays: STRAY_SOLUTIONS,
    marked: MARKED_FAULTS,
  },
  find: (evidence) => ({
    findings: [
      ...evidence.git.hints.flatMap((hints) => [...fileTimes(evidence, hints), ...leftovers(evidence, hints)]),
      ...timesWithoutGit(evidence, evidence.git),
      ...staleCompiled(evidence, evidence.git, evidence.otherHashes),
      ...builtCrates(evidence, evidence.crates),
      ...leftPrograms(evidence, evidence.generators, evidence.strays, evidence.marked),
    ],
  }),
  word,
  repair,
});
