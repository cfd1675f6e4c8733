import type { CheckedDraft } from '../checks/draft.js';
import type { Finding } from '../checks/finding.js';
import { type Build, type Mend, Refusal, type Removal, type Restoration, type TextRemoval } from '../checks/offer.js';
import type { Repositories, TaskClues } from '../facts/git/repositories.js';
import type { ImageConfig } from '../image/info.js';
import { outerPath } from '../util/paths.js';
import { someOf } from '../util/text.js';
import { BuildOutput } from './build-output.js';
import { settingsThatKeep } from './config-file.js';
import { dependentsOf, linksInto } from './dependents.js';
import type { CutResult } from './git/cut-history.js';
import type { ImageFiles } from './image-files.js';
import { findImport, type Import } from './importers.js';
import type { Traces } from './secrets/traces.js';
import { Survivors } from './survivors.js';
import { takesOut } from './takes-out.js';

/** What is done about one failure. It may have both an action and a reason why some of it stays. */
export interface Decision {
  finding: Finding;
  action?: Mend['action'];
  /** What the action changes. */
  paths: string[];
  reason?: string;
  /** The action leaves some of the leak in place. */
  fallsShort?: boolean;
  /** The files that stay and have the same bytes as one that is removed. */
  twins: string[];
  goneRefs: string[];
  /** Those of `paths` that a restoration deletes. */
  goneModules?: string[];
}

export interface Applied {
  decision: Decision;
  draft: CheckedDraft;
  mend: Mend;
  paths: string[];
}

export interface ReviewInput {
  failures: { drafts: CheckedDraft[] }[];
  /** The drafts of what an allow entry or the baseline lets stay. */
  allowed: CheckedDraft[];
  config: ImageConfig;
  clues: TaskClues & { fixCommit?: string };
}

/** An attempt at a plan, with all its mends made. */
interface Attempt extends ReviewInput {
  applied: Applied[];
  files: ImageFiles;
  textRemovals: TextRemoval[];
  cuts: CutResult[];
  traces: Traces;
  allowedPaths: Set<string>;
  repositories(): Promise<Repositories>;
}

/** Objects to a mend that would break the task, or only hide a leak from the next audit. */
export class Review {
  private readonly survivors: Survivors;
  private readonly output: BuildOutput;
  /** The drafts that still fail, or are allowed. */
  private readonly staying: CheckedDraft[];
  /** The failing files that a build may have made from the fixed tree. */
  private readonly built: { draft: CheckedDraft; build: Build }[];
  /** Several mends may take out one of them. */
  private readonly madeWith = new Map<CheckedDraft, string[]>();
  /** By a cache's entry: each of its files that holds the answer asks for the same removal. */
  private readonly dependents = new Map<string, string[]>();
  /** By a copy's later modules, for the same reason. */
  private readonly imports = new Map<string, Import | undefined>();

  constructor(private readonly attempt: Attempt) {
    const { files, repositories, applied, failures, allowed } = attempt;
    const mended = new Set(applied.map(({ draft }) => draft));
    this.survivors = new Survivors(files, repositories);
    this.output = new BuildOutput(files, repositories);
    const failing = failures.flatMap(({ drafts }) => drafts);
    this.staying = [...failing.filter((draft) => !mended.has(draft)), ...allowed];
    this.built = failing.flatMap((draft) => {
      const { repair } = draft;
      return repair && 'build' in repair && repair.build ? { draft, build: repair.build } : [];
    });
  }

  /** Throws a `Refusal`, or adds to the decision what else the mend does. */
  async check({ decision, draft, mend, paths: [path = ''] }: Applied): Promise<void> {
    const { config, textRemovals, traces } = this.attempt;
    if (mend.action === 'remove') {
      this.checkNoDependents(path, mend);
      const twins = await this.survivors.ofRemoval(path, mend);
      // A release shares most of its files with the work tree, and another copy of it is a finding of its own.
      if (!mend.release) decision.twins = decision.twins.concat(twins);
    }
    if (mend.action === 'restore') {
      this.checkNoImporters(mend);
      decision.goneModules = [...new Set([...(decision.goneModules ?? []), ...(mend.laterModules ?? [])])];
    }
    if (mend.action === 'remove-secret') {
      const keepers = settingsThatKeep(mend, config, textRemovals);
      if (keepers.length > 0) throw new Refusal(`It is also in ${someOf(keepers)}, which the task may need.`);
    }
    if (mend.action === 'cut-history') decision.goneRefs = this.checkedCut(path).goneRefs;
    for (const each of this.built)
      if (takesOut(each.draft, draft, mend)) await this.checkBuildIsGone(each.draft, each.build);
    for (const secret of traces.secretsTakenOutBy(draft, mend)) this.checkSecretIsGone(secret);
  }

  private checkNoDependents(path: string, { cache, release }: Removal): void {
    if (!release && !cache) return;
    const { files, clues } = this.attempt;
    const dependents = this.dependents.get(path) ?? [
      ...(release ? dependentsOf(release, files, clues.workdir) : []),
      ...(cache ? linksInto(path, cache, files) : []),
    ];
    this.dependents.set(path, dependents);
    if (dependents.length > 0)
      throw new Refusal(`${someOf(dependents)} may need it. Pin an earlier release there, or drop the task.`);
  }

  private checkNoImporters(mend: Restoration): void {
    const key = mend.laterModules?.join('\0');
    if (!key) return;
    if (!this.imports.has(key)) this.imports.set(key, findImport(mend, this.attempt.files));
    const found = this.imports.get(key);
    if (found)
      throw new Refusal(
        `${found.importer} may import ${found.module}, which the work tree lacks. Pin an earlier release of what needs it.`,
      );
  }

  private checkedCut(folder: string): CutResult {
    const { cuts, files, allowedPaths } = this.attempt;
    const cut = cuts.find(({ folders }) => folders.includes(folder)) as CutResult;
    const kept = cut.laterFiles.filter((node) => !files.edits.loses(node) && !allowedPaths.has(node.path));
    if (kept.length > 0)
      throw new Refusal(
        `Its work tree has later code, which an audit could not recognise once the history is gone: ${someOf(kept.map((node) => node.path))}. Check out the base there.`,
      );
    return cut;
  }

  private async checkBuildIsGone(draft: CheckedDraft, build: Build): Promise<void> {
    const made = this.madeWith.get(draft) ?? (await this.output.madeWith(draft, build));
    this.madeWith.set(draft, made);
    const others = made.filter((path) => !this.attempt.allowedPaths.has(path));
    if (others.length > 0)
      throw new Refusal(
        `Its build was made from the fixed tree, so the fix may be in ${someOf(others.sort())} too. Build it again from the base.`,
      );
  }

  /** It may stay only where it still fails the audit, or is allowed. */
  private checkSecretIsGone(secret: CheckedDraft): void {
    const { traces, config, textRemovals, files, cuts } = this.attempt;
    const isCut = (folder: string, id: string): boolean =>
      cuts.some(({ folders, dropped }) => folders.includes(folder) && dropped.has(id));
    const known = this.staying
      .filter(({ check, identity }) => check === secret.check && identity === secret.identity)
      .map(({ path, name }) => (path === undefined ? name : outerPath(path)));
    const keepers = [
      ...settingsThatKeep(traces.maskOf(secret), config, textRemovals),
      ...traces.keepersOf(secret, files, isCut),
    ].flatMap((place) => (known.includes(place) ? [] : traces.masked(place)));
    if (keepers.length > 0)
      throw new Refusal(`Its secret is also in ${someOf(keepers.sort())}. Remove it from there in the build.`);
  }
}
