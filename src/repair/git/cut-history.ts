import { type HistoryCut, Refusal } from '../../checks/offer.js';
import type { GitFolder } from '../../facts/git/folders.js';
import { isCode } from '../../facts/view/file-roles.js';
import type { FileNode } from '../../facts/view/file-tree.js';
import { type CutContext, FolderCut } from './cut-folder.js';
import { KeptHistory } from './kept-history.js';
import { checkNoneNeeded } from './needed-history.js';

export interface CutResult {
  folders: string[];
  goneRefs: string[];
  /** The objects that the folders lose. */
  dropped: Set<string>;
  /** The code in the folders' work trees that only a dropped commit has. */
  laterFiles: FileNode[];
}

/** Cuts a git folder, and those that borrow its objects, down to the base's history. */
export async function cutHistory(
  folders: GitFolder[],
  { dropsFuture, objects }: HistoryCut,
  context: CutContext,
): Promise<CutResult> {
  const { repositories, files, fixCommit } = context;
  const { graph, checkouts } = repositories;
  const kept = new KeptHistory(folders, repositories, dropsFuture, fixCommit);
  const cuts = folders.map((folder) => new FolderCut(folder, kept, context));
  const unneeded = (): string[] =>
    cuts.flatMap(({ stores }) =>
      stores.flatMap((store) => [...store.objects()].flatMap(({ id }) => (kept.objects.has(id) ? [] : id))),
    );

  await kept.addContents([]);
  const contents = new Set(unneeded().filter((id) => !graph.commits.has(id)));
  const staged = cuts.flatMap((cut) => cut.stagedAmong([...contents]));
  const isAmong = ({ entry }: FileNode, ids: Set<string>): boolean =>
    entry.size > 0 && graph.idsOf(entry.content?.blobId ?? '').some((id) => ids.has(id));
  const checkedOut = checkouts
    .flatMap(({ folder, workTree }) => (workTree && folders.includes(folder) ? files.view.filesWithin(workTree) : []))
    .flatMap(({ path, node }) => (isCode(path) && isAmong(node, contents) ? node : []));
  const mayKeepLater = staged.length + checkedOut.length + kept.undated.length > 0;
  const later = mayKeepLater ? await kept.laterContents() : new Set<string>();
  if (staged.some((id) => later.has(id)))
    throw new Refusal('A file from a later commit is staged in it. Run `git reset --hard` in the build.');
  const tagged: string[] = [];
  for (const id of kept.undated)
    if (![...(await kept.contentsOf([id]))].some((each) => later.has(each) || objects.includes(each))) tagged.push(id);
  await kept.addContents([...staged, ...tagged]);

  const dropped = new Set(unneeded());
  if (dropped.size === 0 || (objects.length > 0 && objects.every((id) => kept.objects.has(id))))
    throw new Refusal(
      'It is staged, or is in the history of HEAD or of an older ref. Removing it would change commit ids.',
    );
  const refs = folders.flatMap((folder) => repositories.refsOf.get(folder) ?? []);
  checkNoneNeeded(refs, dropped, context.task, files);
  const goneRefs: string[] = [];
  for (const cut of cuts) for (const name of await cut.make(dropped)) goneRefs.push(name);
  return {
    folders: folders.map(({ path }) => path),
    goneRefs,
    dropped,
    laterFiles: checkedOut.filter((node) => isAmong(node, later)),
  };
}
