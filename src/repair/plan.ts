import { FileReader } from '../filesystem/file-reader.js';
import { mergeLayers } from '../filesystem/layers.js';
import { View } from '../filesystem/view.js';
import { findGitFolders } from '../git/folders.js';
import { openRepositories, type Repositories, type TaskClues } from '../git/repositories.js';
import type { CheckedDraft } from '../model/draft.js';
import type { EntryTable } from '../model/entry-table.js';
import { MADE_AT_START, type Mend, Refusal, type TextRemoval } from '../model/repair.js';
import type { Finding } from '../model/report.js';
import { pacer } from '../model/time.js';
import type { Bytes } from '../scan/bytes.js';
import type { Spool } from '../scan/spool.js';
import type { Edits } from './edits.js';
import { closeMode, evenTimes, remove, restore } from './file-mends.js';
import { cutHistory } from './git/cut-history.js';
import { ImageFiles } from './image-files.js';

/** A finding that fails, with the drafts of all its versions and parts. */
export interface Failure {
  finding: Finding;
  drafts: CheckedDraft[];
}

export interface PlanInput {
  failures: Failure[];
  /** The paths of what an allow entry or the baseline lets stay. */
  allowedPaths: Set<string>;
  tables: EntryTable[];
  /** All layers, by position. */
  tars: Map<number, Bytes>;
  user: string;
  clues: TaskClues & { fixCommit?: string };
  /** Holds the new packs. */
  spool: Spool;
}

/** What is done about one failure. It may have both an action and a reason why some of it stays. */
export interface Decision {
  finding: Finding;
  action?: Mend['action'];
  /** What the action changes. */
  paths: string[];
  reason?: string;
}

export interface Plan {
  decisions: Decision[];
  edits: Edits;
  textRemovals: TextRemoval[];
}

const NO_REPAIR = 'There is no repair for this kind of finding.';

class Planner {
  readonly files: ImageFiles;
  readonly textRemovals: TextRemoval[] = [];
  private readonly leaks: Set<string | undefined>;
  private repositories?: Promise<Repositories>;
  /** By git folder: a folder is cut once, and as far as any finding asks. */
  private readonly cuts = new Map<string, Promise<string[]>>();

  constructor(
    private readonly input: PlanInput,
    private readonly signal: AbortSignal,
  ) {
    this.files = new ImageFiles(new View(mergeLayers(input.tables), input.user), input.tars);
    this.leaks = new Set(input.failures.flatMap(({ drafts }) => drafts.map(({ path }) => path)));
  }

  async decide({ finding, drafts }: Failure): Promise<Decision> {
    const decision: Decision = { finding, paths: [] };
    for (const draft of drafts) {
      try {
        const mend = this.mendOf(draft);
        for (const path of await this.apply(mend, draft)) decision.paths.push(path);
        decision.action ??= mend.action;
        if (mend.action === 'restore') decision.reason ??= mend.shortfall;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        decision.reason ??= error.message;
      }
    }
    if (!decision.action) decision.reason ??= NO_REPAIR;
    return { ...decision, paths: [...new Set(decision.paths)] };
  }

  private mendOf({ repair, place, layer, path }: CheckedDraft): Mend {
    const offer =
      place === 'file' && layer === undefined && !this.files.at(path ?? '')?.children ? MADE_AT_START : repair;
    if (!offer || 'refusal' in offer) throw new Refusal(offer?.refusal ?? NO_REPAIR);
    return offer;
  }

  private async apply(mend: Mend, draft: CheckedDraft): Promise<string[]> {
    const { files } = this;
    switch (mend.action) {
      case 'remove':
        this.checkNoneAllowedIn(mend.path ?? draft.path ?? '');
        return remove(files, mend, draft, (path) => this.leaks.has(path));
      case 'restore':
        return restore(files, { ...mend, files: mend.files.filter(({ path }) => !this.input.allowedPaths.has(path)) });
      case 'even-times':
        return evenTimes(files, mend);
      case 'close-mode':
        return closeMode(files, draft);
      case 'cut-history':
        return this.cut(draft.path ?? '');
      case 'remove-secret':
        this.textRemovals.push(mend);
        return [];
    }
  }

  /** An entry for the file itself does not save it: what fails there is another finding. */
  private checkNoneAllowedIn(folder: string): void {
    const allowed = [...this.input.allowedPaths].find((path) => path.startsWith(`${folder}/`) && !this.leaks.has(path));
    if (allowed) throw new Refusal(`It has ${allowed} in it, which is allowed.`);
  }

  private cut(path: string): Promise<string[]> {
    const { files, input, signal } = this;
    const { clues, spool, tars, failures } = input;
    const asked = failures
      .flatMap(({ drafts }) => drafts)
      .flatMap(({ repair, ...draft }) => (draft.path === path && repair && 'objects' in repair ? repair : []));
    const mend = {
      action: 'cut-history',
      dropsFuture: asked.some(({ dropsFuture }) => dropsFuture),
      objects: asked.flatMap(({ objects }) => objects),
    } as const;
    const folders = this.repositories ? [] : findGitFolders(files.view);
    const inGit = folders.flatMap((folder) => [...folder.files.values(), ...[...folder.objects.values()].flat()]);
    this.repositories ??= openRepositories(
      folders,
      clues,
      files.view,
      new FileReader(tars, inGit, spool),
      pacer(signal),
    );
    const cutting =
      this.cuts.get(path) ??
      this.repositories.then((repositories) =>
        cutHistory(path, mend, { ...clues, files, repositories, spool, signal }),
      );
    this.cuts.set(path, cutting);
    return cutting;
  }
}

/** Turns what the checks offer into edits of the layers and the config. It writes no image. */
export async function planRepair(input: PlanInput, signal: AbortSignal): Promise<Plan> {
  const planner = new Planner(input, signal);
  const pace = pacer(signal);
  const decisions: Decision[] = [];
  for (const failure of input.failures) {
    decisions.push(await planner.decide(failure));
    await pace();
  }
  const edits = planner.files.finish((path) => input.allowedPaths.has(path));
  return { decisions, edits, textRemovals: planner.textRemovals };
}
