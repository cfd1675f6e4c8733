import { LIMITS } from '../../util/limits.js';
import { uniqueBy } from '../../util/text.js';
import { isNamedLikeFix } from '../guesses.js';
import type { FileReader } from '../view/file-reader.js';
import { originalsOfBackup } from '../view/file-roles.js';
import { standingApart } from '../view/file-times.js';
import { isInPackageStore } from '../view/packages.js';
import { isPresent, type View } from '../view/view.js';
import type { Checkout } from './checkouts.js';
import type { GitHints } from './facts.js';
import type { Graph } from './graph.js';
import type { Refs } from './refs.js';
import type { TaskRepository } from './repositories.js';

const MESSAGE_FILES = [
  'COMMIT_EDITMSG',
  'MERGE_MSG',
  'SQUASH_MSG',
  'rebase-apply/final-commit',
  'rebase-merge/message',
];
const NO_SUBJECT = /^(#|Squashed commit of|commit \w{40}|Author:|Date:|Merge:|$)/;
const LOGGED_SUBJECT = /\t(?:commit(?: \(\w+\))?|cherry-pick|revert|am|rebase[^:\n]*\(pick\)): (.+)/g;
/** In a reflog, and in `FETCH_HEAD`. */
const LOGGED_BRANCH = /\t(?:checkout: moving from \S+ to |branch ')([^\s']+)/g;
/** What a build says of its own commits. One with nothing to commit leaves its message behind. */
const SAYS_NOTHING =
  /^(?!.*\bfix)(.*\b(set-?up|baseline|snapshot|swe-bench)\b|(init(ial)?|first|base|wip|te?mp|commit|import|state|\W)+$)/i;

const spaced = (text: string): string => text.replace(/\s+/g, ' ').trim();

async function messagesIn({ folder }: Checkout, refs: Refs, reader: FileReader): Promise<GitHints['messages']> {
  const messages: GitHints['messages'] = [];
  for (const file of MESSAGE_FILES.flatMap((name) => folder.files.get(name) ?? [])) {
    const lines = (await reader.read(file)).read(0, LIMITS.documentBytes).toString().split('\n');
    const subject = lines.map(spaced).find((line) => !NO_SUBJECT.test(line));
    if (subject && isPresent(file.node)) messages.push({ path: file.path, subject });
  }
  const isGone = (branch: string): boolean =>
    !refs.pointers.some(({ way, name }) => way !== 'reflog' && name.endsWith(`/${branch}`));
  for (const { file, text } of refs.logs.filter((log) => isPresent(log.file.node))) {
    const subjects = Array.from(text.matchAll(LOGGED_SUBJECT), ([, subject = '']) => spaced(subject));
    const branches = new Set(Array.from(text.matchAll(LOGGED_BRANCH), ([, name = '']) => name));
    for (const subject of [...subjects, ...[...branches].filter((name) => isNamedLikeFix(name) && isGone(name))])
      messages.push({ path: file.path, subject });
  }
  return uniqueBy(messages, ({ subject }) => subject).filter(({ subject }) => !SAYS_NOTHING.test(subject));
}

/** The messages of commits that were made here and are gone. One that is still stored is judged as a commit. */
async function withoutCommit(messages: GitHints['messages'], graph: Graph): Promise<GitHints['messages']> {
  let left = messages;
  for (const { id } of left.length > 0 ? [...graph.commits.values()].sort((a, b) => b.time - a.time) : []) {
    const text = spaced(
      graph
        .read(id)
        ?.data.toString()
        .replace(/^.*?\n\n/s, '') ?? '',
    );
    left = left.filter(({ subject }) => !text.startsWith(subject));
    if (left.length === 0) break;
    await graph.pace();
  }
  return left;
}

/** What points at a change that was made in a checkout and then undone. */
export async function hintsIn(
  { timeline: { checkout }, submodule }: TaskRepository,
  refs: Refs,
  graph: Graph,
  view: View,
  reader: FileReader,
): Promise<GitHints[]> {
  const { workTree, head } = checkout;
  if (!workTree) return [];
  const tracked = await graph.files(head);
  const files: { path: string; mtime: number; isUnchanged: boolean }[] = [];
  const backups: GitHints['backups'] = [];
  for (const file of view.filesWithin(workTree)) {
    const path = file.path.slice(workTree === '/' ? 1 : workTree.length + 1);
    const { mtime } = file.node.entry;
    const blob = tracked.get(path);
    if (blob === undefined) {
      // `patch` leaves a `.rej` also where the file that it should change is missing.
      const original = originalsOfBackup(path).find(
        (each) => tracked.has(each) || (path.endsWith('.rej') && !isInPackageStore(`/${path}`)),
      );
      if (original) backups.push({ path: file.path, original });
    } else if (mtime !== undefined)
      files.push({ path, mtime, isUnchanged: graph.idsOf(file.content.blobId).includes(blob) });
  }
  const unchanged = files.filter(({ isUnchanged }) => isUnchanged);
  // Where git converts line ends, hardly any file equals its blob.
  const apart = standingApart(unchanged.length >= files.length / 2 ? unchanged : files);
  const messages = await withoutCommit(await messagesIn(checkout, refs, reader), graph);
  return [{ workTree, submodule, apart, backups, messages }];
}
