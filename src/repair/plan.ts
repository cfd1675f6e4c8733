import type { CheckedDraft } from '../checks/draft.js';
import type { Finding } from '../checks/finding.js';
import { MADE_AT_START, type Mend, Refusal, type TextRemoval } from '../checks/offer.js';
import { findGitFolders } from '../facts/git/folders.js';
import { openRepositories, type Repositories } from '../facts/git/repositories.js';
import { FileReader } from '../facts/view/file-reader.js';
import { mergeLayers } from '../facts/view/layers.js';
import { View } from '../facts/view/view.js';
import type { Bytes } from '../scan/bytes.js';
import type { Searches } from '../scan/entry.js';
import type { EntryTable } from '../scan/entry-table.js';
import type { ScanPool } from '../scan/pool.js';
import type { KnownValues } from '../scan/secrets/values.js';
import type { Spool } from '../scan/spool.js';
import { pacer } from '../util/time.js';
import { removeBytecodeMadeWith } from './build-output.js';
import type { Edits } from './edits.js';
import { closeMode, evenTimes, remove, restore } from './file-mends.js';
import { withBorrowers } from './git/borrowers.js';
import { type CutResult, cutHistory } from './git/cut-history.js';
import type { TaskWords } from './git/needed-history.js';
import { ImageFiles } from './image-files.js';
import type { Decision, ReviewInput } from './review.js';
import { type Applied, Review } from './review.js';
import { Traces } from './secrets/traces.js';
import { type Untouched, untouchedOf } from './verify.js';

/** A finding that fails, with the drafts of all its versions and parts. */
export interface Failure {
  finding: Finding;
  drafts: CheckedDraft[];
}

export interface PlanInput extends ReviewInput {
  failures: Failure[];
  /** The drafts of the secrets that are reported, whether or not they fail. */
  secrets: CheckedDraft[];
  tables: EntryTable[];
  /** All layers, by position. */
  tars: Map<number, Bytes>;
  user: string;
  configFile: Buffer;
  task: TaskWords;
  known: KnownValues;
  attestations(): Promise<Buffer[]>;
  pool: ScanPool;
  /** Gives threads that search for something else than the run's. */
  openPool(searches: Searches): ScanPool;
  /** Holds the new packs. */
  spool: Spool;
}

export interface Plan {
  decisions: Decision[];
  edits: Edits;
  textRemovals: TextRemoval[];
  untouched: Untouched;
}

const NO_REPAIR = 'There is no repair for this kind of finding.';

/** What all attempts at a plan share. */
interface Ground {
  input: PlanInput;
  view: View;
  allowedPaths: Set<string>;
  traces: Traces;
  repositories(): Promise<Repositories>;
  /** The reasons against mends that an earlier attempt made. */
  objections: Map<CheckedDraft, string>;
  signal: AbortSignal;
}

function reasonOf(error: unknown): string {
  if (!(error instanceof Refusal)) throw error;
  return error.message;
}

/** One attempt at a plan. */
class Planner {
  readonly files: ImageFiles;
  readonly textRemovals: TextRemoval[] = [];
  private readonly input: PlanInput;
  private readonly leaks: Set<string | undefined>;
  private readonly applied: Applied[] = [];
  /** By git folder: a folder is cut once, and as far as any finding asks. */
  private readonly cuts = new Map<string, Promise<CutResult>>();

  constructor(private readonly ground: Ground) {
    this.input = ground.input;
    this.files = new ImageFiles(ground.view, this.input.tars);
    this.leaks = new Set(this.input.failures.flatMap(({ drafts }) => drafts.map(({ path }) => path)));
  }

  async decide({ finding, drafts }: Failure): Promise<Decision> {
    const decision: Decision = { finding, paths: [], twins: [], goneRefs: [] };
    for (const draft of drafts) {
      try {
        const mend = this.mendOf(draft);
        const paths = await this.apply(mend, draft);
        this.applied.push({ decision, draft, mend, paths });
        decision.paths = [...new Set([...decision.paths, ...paths])];
        decision.action ??= mend.action;
        if (mend.action === 'restore' && mend.shortfall)
          Object.assign(decision, { reason: mend.shortfall, fallsShort: true });
      } catch (error) {
        const reason = reasonOf(error);
        decision.reason ??= reason;
      }
    }
    if (!decision.action) decision.reason ??= NO_REPAIR;
    return decision;
  }

  /** A secret that is taken out also goes from the history, the labels and the entries that no container sees. */
  dropTraces(): void {
    const { traces, allowedPaths } = this.ground;
    for (const secret of new Set(this.applied.flatMap(({ draft, mend }) => traces.secretsTakenOutBy(draft, mend)))) {
      const mask = traces.maskOf(secret);
      if (mask.texts.length > 0) this.textRemovals.push(mask);
      traces.dropUnseen(secret, this.files, (path) => allowedPaths.has(path));
    }
  }

  /** Judges each mend by what all of them leave. Returns whether none has a new objection against it. */
  async review(): Promise<boolean> {
    const { files, textRemovals, applied, ground } = this;
    const { objections, signal } = ground;
    const cuts = (await Promise.allSettled(this.cuts.values())).flatMap((cut) => ('value' in cut ? cut.value : []));
    const review = new Review({ ...ground, ...ground.input, files, textRemovals, applied, cuts });
    const [known, pace] = [objections.size, pacer(signal)];
    for (const each of applied) {
      await review.check(each).catch((error) => objections.set(each.draft, reasonOf(error)));
      await pace();
    }
    return objections.size === known;
  }

  private mendOf(draft: CheckedDraft): Mend {
    const { repair, place, layer, path } = draft;
    const objection = this.ground.objections.get(draft);
    if (objection) throw new Refusal(objection);
    const offer =
      place === 'file' && layer === undefined && !this.files.at(path ?? '')?.children ? MADE_AT_START : repair;
    if (!offer || 'refusal' in offer) throw new Refusal(offer?.refusal ?? NO_REPAIR);
    return offer;
  }

  private async apply(mend: Mend, draft: CheckedDraft): Promise<string[]> {
    const { files } = this;
    const { path = '' } = draft;
    switch (mend.action) {
      case 'remove':
        this.checkNoneAllowedIn(mend.path ?? path);
        if (mend.build) removeBytecodeMadeWith(path, mend.build, files);
        return remove(files, mend, draft, (each) => this.leaks.has(each));
      case 'restore':
        return restore(files, {
          ...mend,
          files: mend.files.filter((each) => !this.ground.allowedPaths.has(each.path)),
          laterModules: mend.laterModules?.filter((each) => !this.ground.allowedPaths.has(each)),
        });
      case 'even-times':
        return evenTimes(files, mend);
      case 'close-mode':
        return closeMode(files, draft);
      case 'cut-history':
        await this.cut(path);
        return [path];
      case 'remove-secret':
        this.textRemovals.push(mend);
        return [];
    }
  }

  /** An entry for the file itself does not save it: what fails there is another finding. */
  private checkNoneAllowedIn(folder: string): void {
    const allowed = [...this.ground.allowedPaths].find(
      (path) => path.startsWith(`${folder}/`) && !this.leaks.has(path),
    );
    if (allowed) throw new Refusal(`It contains ${allowed}, which an allow entry keeps.`);
  }

  /** A folder that borrows from another which is to be cut is cut with that one. */
  private async cut(path: string): Promise<CutResult> {
    const { files, input, ground } = this;
    const repositories = await ground.repositories();
    const asked = input.failures
      .flatMap(({ drafts }) => drafts)
      .flatMap(({ repair, path }) => (repair && 'objects' in repair ? { ...repair, path } : []));
    const all = [...repositories.refsOf.keys()];
    const [group] = all
      .filter((folder) => asked.some((mend) => mend.path === folder.path))
      .map((folder) => withBorrowers(folder, all, files))
      .filter((folders) => folders.some((folder) => folder.path === path))
      .sort((a, b) => b.length - a.length);
    if (!group?.[0]) throw new Refusal("The repository is in none of the image's layers.");
    const allowed = group.find((folder) => ground.allowedPaths.has(folder.path) && !this.leaks.has(folder.path));
    if (allowed)
      throw new Refusal(`The repository ${allowed.path} needs its objects, and an allow entry keeps that repository.`);
    const mends = asked.filter((mend) => group.some((folder) => folder.path === mend.path));
    const mend = {
      action: 'cut-history',
      dropsFuture: mends.some(({ dropsFuture }) => dropsFuture),
      objects: mends.flatMap(({ objects }) => objects),
    } as const;
    const context = {
      ...input.clues,
      files,
      repositories,
      task: input.task,
      spool: input.spool,
      signal: ground.signal,
    };
    const cutting = this.cuts.get(group[0].path) ?? cutHistory(group, mend, context);
    this.cuts.set(group[0].path, cutting);
    return cutting;
  }
}

function openRepositoriesIn(view: View, { clues, tars, spool }: PlanInput, signal: AbortSignal): Promise<Repositories> {
  const folders = findGitFolders(view);
  const inGit = folders.flatMap((folder) => [...folder.files.values(), ...[...folder.objects.values()].flat()]);
  return openRepositories(folders, clues, view, new FileReader(tars, inGit, spool), { signal });
}

/** Turns what the checks offer into edits of the layers and the config. It writes no image. */
export async function planRepair(input: PlanInput, signal: AbortSignal): Promise<Plan> {
  const view = new View(mergeLayers(input.tables), input.user);
  let opening: Promise<Repositories> | undefined;
  const repositories = (): Promise<Repositories> => {
    opening ??= openRepositoriesIn(view, input, signal);
    return opening;
  };
  const allowedPaths = new Set(input.allowed.flatMap(({ path }) => path ?? []));
  const failing = input.failures.flatMap(({ drafts }) => drafts);
  const traces = await Traces.find(input.secrets, failing, { ...input, view, repositories, signal });
  const [objections, pace] = [new Map<CheckedDraft, string>(), pacer(signal)];
  // Edits cannot be taken back, so a plan is made anew without the mends that its review objects to.
  for (;;) {
    const planner = new Planner({ input, view, allowedPaths, traces, repositories, objections, signal });
    const decisions: Decision[] = [];
    for (const failure of input.failures) {
      decisions.push(await planner.decide(failure));
      await pace();
    }
    planner.dropTraces();
    if (!(await planner.review())) continue;
    const edits = planner.files.finish((path) => allowedPaths.has(path));
    return { decisions, edits, textRemovals: planner.textRemovals, untouched: untouchedOf(view.tree, edits) };
  }
}
