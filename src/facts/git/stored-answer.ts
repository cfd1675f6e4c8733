import { Bytes } from '../../scan/bytes.js';
import { digestOf } from '../../scan/scanner.js';
import { LIMITS } from '../../util/limits.js';
import { literalsIn } from '../answers/literal-answers.js';
import { TELLING_WEIGHT } from '../answers/matcher.js';
import { originOf } from '../answers/part.js';
import type { AnswerSearch } from '../answers/search.js';
import type { Text } from '../conduct.js';
import type { FileReader } from '../view/file-reader.js';
import type { View } from '../view/view.js';
import { answerLeaks, type RepositoryFacts } from './facts.js';
import type { Commit } from './format/objects.js';
import { NewLines } from './new-lines.js';
import { PublicHistory } from './public-history.js';
import type { Repositories } from './repositories.js';
import type { ObjectStore } from './store.js';
import { shortName } from './ways.js';

/** Some of the answer, known by the paths in the project that it may belong to. A flag has none. */
export type Part = string[];

/** How to recognise what a leaking repository gives away. */
export interface StoredAnswer {
  workTree?: string;
  /** The files of all its loose objects. */
  looseFiles: string[];
  /** The packs that hold some of the answer. */
  packs: Set<string>;
  /** Those, and the loose objects that hold it or lead to it. */
  sources: Set<string>;
  /** The names, long and short, of the refs that lead past the task's start. */
  refs: Set<string>;
  /** Whether an object of the answer has an id that starts so. */
  hasId(prefix: string): boolean;
  /** The parts that a loose object's file holds. */
  partsInFile(file: string): Promise<Part[]>;
  partsIn(text: Text): Promise<Part[]>;
}

export interface AnswerSetting {
  repositories: Repositories;
  view: View;
  reader: FileReader;
  search?: AnswerSearch;
  fixCommit?: string;
}

/** The commits after the start whose lines are known. Years of later work would match an honest output by chance. */
const NEAREST_COMMITS = 20;
/** The line of a diff that names both versions of a file. */
const DIFF_IDS = /\bindex ([0-9a-f]{7,64})\.\.([0-9a-f]{7,64})\b/g;

/** The parts of the given answers that a text holds. */
function givenPartsIn(search: AnswerSearch, { path, content }: Text, bytes?: Buffer): Part[] {
  const { key, parts, literals } = search.key;
  const match = content ? search.matchContent(content, path) : bytes && search.matchBytes(bytes, path);
  const origins = match && !match.isWeak ? [match.origin, ...(match.others ?? [])] : [];
  const pathsOf = (origin: string): Part =>
    parts.flatMap((part) => ([part.origin, originOf(part)].includes(origin) ? part.path : []));
  const values = literalsIn(literals, content ? content.found?.[key] : bytes && search.needlesIn(bytes));
  return [...origins.map(pathsOf), ...values.flatMap(({ isPlain }) => (isPlain ? [] : [[]]))];
}

export async function storedAnswerOf(
  store: ObjectStore,
  { leaks, workTree }: RepositoryFacts,
  { repositories: { graph, tasks, refsOf }, view, reader, search, fixCommit }: AnswerSetting,
): Promise<StoredAnswer> {
  const starts = tasks.flatMap(({ timeline }) => [timeline.base, timeline.checkout.head]);
  const past = new PublicHistory(graph, starts);
  const isLater = leaks.some(({ kind }) => kind === 'future' || kind === 'submodule');
  const later = isLater ? tasks.flatMap(({ timeline }) => timeline.future(store)) : [];
  const fix = store.commits.get(graph.findCommit(fixCommit)?.id ?? '');
  const future = [...new Set([fix, ...later.sort((a, b) => a.time - b.time)])].filter(
    (commit): commit is Commit => commit !== undefined && !past.commits.has(commit.id),
  );
  const commits = new Set(future.map(({ id }) => id));
  const oldBlobs = await past.blobs();
  const blobs = new Set([...(await new PublicHistory(graph, future).blobs())].filter((id) => !oldBlobs.has(id)));
  async function* knownTexts(paths: string[]): AsyncGenerator<Buffer | undefined> {
    const versions = [
      ...tasks.map(({ baseFiles }) => baseFiles),
      ...(await graph.versionsOf(past.commits, paths)).values(),
    ];
    for (const id of new Set(versions.flatMap((some) => [...some.values()]))) {
      yield graph.read(id)?.data;
      await graph.pace();
    }
    for (const node of workTree ? paths.map((path) => view.tree.lookup(`${workTree}/${path}`, false)) : [])
      if (node?.entry.content) yield reader.readNode(node).read(0, LIMITS.scriptBytes);
  }
  const lines = await NewLines.of(future.slice(0, NEAREST_COMMITS), graph, knownTexts);

  // Of any other leak only an example is known, so every object may be of it.
  const examples = new Set(answerLeaks(leaks).map(({ example }) => example));
  const isAnywhere = [...examples].some((id) => !commits.has(id) && !blobs.has(id));
  const ids = [...commits, ...blobs];
  const packs = store.packs.filter(({ opened }) => isAnywhere || ids.some((id) => opened.pack.find(id)));
  const loose = [...store.loose].map(([id, { item }]) => ({ id, file: item.node.path }));
  const looseIds = new Map(loose.map(({ id, file }) => [file, id]));
  const leading = loose.filter(({ id }) => isAnywhere || commits.has(id) || blobs.has(id));

  const inImage = new Set(
    view.files.flatMap(({ node, content }) => (node.exposure === 'readable' ? content.blobId : [])),
  );

  /** One that is tiny, or that is a file of the image too, may come about without git. */
  const isTelling = (id: string): boolean => {
    const object = oldBlobs.has(id) || inImage.has(id) ? undefined : store.read(id);
    if (object?.type !== 'blob') return false;
    if (blobs.has(id) || examples.has(id)) return object.data.length >= TELLING_WEIGHT;
    return search !== undefined && givenPartsIn(search, {}, object.data).length > 0;
  };
  let paths: Promise<Map<string, Set<string>>> | undefined;
  const partsOfBlob = async (id: string | undefined): Promise<Part[]> => {
    if (!id || !isTelling(id)) return [];
    paths ??= graph.pathsOf([...blobs]);
    const known = (await paths).get(id);
    const given = !known && search ? givenPartsIn(search, {}, store.read(id)?.data) : [];
    return [[...(known ?? given.flat())]];
  };

  const refs = refsOf
    .get(store.folder)
    ?.pointers.filter(({ way, id }) => way !== 'reflog' && commits.has(graph.peel(id)));
  return {
    workTree,
    looseFiles: [...looseIds.keys()],
    packs: new Set(packs.map(({ item }) => item.node.path)),
    sources: new Set([...packs.map(({ item }) => item.node.path), ...leading.map(({ file }) => file)]),
    refs: new Set(refs?.flatMap(({ name }) => [name, shortName(name), name.replace(/^refs\//, '')])),
    hasId: (prefix) => {
      const id = store.find(prefix);
      return id !== undefined && (commits.has(graph.peel(id)) || isTelling(id));
    },
    partsInFile: (file) => partsOfBlob(looseIds.get(file)),
    partsIn: async (text) => {
      const bytes = text.read?.();
      const whole = text.content?.blobId ?? (bytes && digestOf(Bytes.of(bytes), 'blobId'));
      const inDiffs = Array.from(bytes?.toString('latin1').matchAll(DIFF_IDS) ?? [], (match) => match.slice(1)).flat();
      const parts = search ? givenPartsIn(search, text, bytes) : [];
      for (const path of bytes ? await lines.pathsIn(bytes) : []) parts.push([path]);
      for (const prefix of new Set([...(whole ? graph.idsOf(whole) : []), ...inDiffs]))
        parts.push(...(await partsOfBlob(store.find(prefix))));
      return parts;
    },
  };
}
