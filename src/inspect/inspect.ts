import type { Bytes } from '../content/bytes.js';
import type { ScanPool } from '../content/pool.js';
import { Spool } from '../content/spool.js';
import type { Cache } from '../layers/cache.js';
import type { Content } from '../model/entry.js';
import { type GapDraft, orGap } from '../model/errors.js';
import type { ImageInfo } from '../model/image.js';
import { type AnswerFacts, type GitFacts, NO_GIT } from '../model/inspection.js';
import { absolute, isWithin, parentOf } from '../model/paths.js';
import type { TargetSpec } from '../model/spec.js';
import { digestOf } from '../model/text.js';
import { abortable, type Deadline } from '../model/time.js';
import { answerLikePart } from '../tree/answer-names.js';
import { protectedFiles } from '../tree/protected.js';
import type { View } from '../tree/view.js';
import type { AnswerKey } from './answers/key.js';
import { AnswerSearch } from './answers/search.js';
import { findGitFolders } from './git/folders.js';
import { type GitQuestion, inspectGit, workTreesOf } from './git/inspect-git.js';
import { ItemReader } from './item-reader.js';

export interface Subject {
  spec: TargetSpec;
  image: ImageInfo;
  view: View;
  key?: AnswerKey;
  builtAt: number[];
  /** The tar that a node's `source` stands for. For a cached layer this means a new export or download. */
  tarOf(source: number): Promise<Bytes>;
  cache: Cache;
  pool: ScanPool;
  deadline: Deadline;
  gaps: GapDraft[];
}

async function gitFacts(
  { spec, view, key, builtAt, tarOf, cache, pool }: Subject,
  workdir: string | undefined,
  signal: AbortSignal,
): Promise<GitFacts> {
  const folders = findGitFolders(view);
  if (folders.length === 0) return NO_GIT;
  const { baseCommit, fixCommit, gitHistory } = spec;
  const candidates = view.items.filter(
    ({ path, content, node }) => node.entry.content?.md5 || (key && content.found?.[key.key]) || answerLikePart(path),
  );
  const question: GitQuestion = {
    spec: { baseCommit, fixCommit, gitHistory },
    workdir,
    key,
    programs: protectedFiles(view, spec.protect).map(({ node: { path, entry } }) => ({
      path,
      content: entry.content as Content,
    })),
    valueKeys: pool.question.values.filter(({ isFresh }) => !isFresh).map(({ key }) => key),
    candidates: [...new Set(candidates.map(({ content }) => content.blobId))].sort(),
    builtAt,
  };
  // The result depends on these files alone, so it can be cached by them.
  const roots = [
    ...folders.map(({ path }) => (path.endsWith('/.git') ? parentOf(path) : path)),
    ...view.nodes.filter(({ path }) => path.endsWith('/.git')).map(({ path }) => parentOf(path)),
    ...workTreesOf(NO_GIT, workdir),
  ];
  const unique = [...new Set(roots)];
  const inputs = view.items.filter(({ path, node }) =>
    unique.some((root) => isWithin(path, root) || isWithin(root.split('!')[0] ?? '', node.path)),
  );
  const listing = [...inputs, ...candidates].map(({ path, content, node }) =>
    digestOf([path, content.sha256, node.exposure, node.layer], 12),
  );
  // Any link may lie on the way from a work tree to its repository.
  const links = view.nodes.flatMap(({ path, entry, exposure }) => (entry.link ? [[path, entry.link, exposure]] : []));
  const asked = {
    ...question,
    key: key && [key.key, key.parts, key.wholes],
    programs: question.programs.map(({ path, content }) => [path, content.sha256]),
  };
  return cache.remember(['git', asked, listing, links], async () => {
    const spool = new Spool(64 * 1024 * 1024);
    const isWanted = (path: string): boolean => folders.some((folder) => path.startsWith(folder.path));
    const reader = new ItemReader((source) => abortable(tarOf(source), signal), spool, isWanted);
    const facts = await inspectGit(folders, question, view, reader, { pool, signal }).finally(() => spool.close());
    // A time-out in the middle looks like damage, and must not be cached as that.
    signal.throwIfAborted();
    return facts;
  });
}

/** Answers the questions that need more than the index. */
export async function inspect(
  subject: Subject,
): Promise<{ git: GitFacts; answers?: AnswerFacts; workTrees: string[] }> {
  const { spec, image, view, key, deadline, gaps } = subject;
  const stated = spec.workdir ?? image.config.WorkingDir;
  const workdir = stated ? view.tree.realPath(absolute(stated)) : undefined;
  const git =
    (await orGap(gaps, { probe: 'git' }, () => deadline.run((signal) => gitFacts(subject, workdir, signal)))) ?? NO_GIT;
  const workTrees = workTreesOf(git, workdir);
  return { git, workTrees, answers: key && new AnswerSearch(key, view, workTrees, git).facts(image) };
}
