import { Bytes } from '../../content/bytes.js';
import { elfIdentity, isSameProgram } from '../../content/elf.js';
import { RULES_BY_ID } from '../../content/secrets/rules.js';
import { hitOf, SecretScanner } from '../../content/secrets/scanner.js';
import type { Content } from '../../model/entry.js';
import type { GitLeak } from '../../model/inspection.js';
import type { AnswerSearch } from '../answers/search.js';
import type { Graph } from './graph.js';
import type { ObjectStore } from './store.js';

export interface BlobQuestion {
  search?: AnswerSearch;
  programs: { path: string; content: Content }[];
  /** The sizes that a file with the answer would have. */
  sizes: number[];
  /** Whether a blob is accounted for elsewhere, or is a part of the history that the task allows. */
  isHarmless(id: string): Promise<boolean>;
}

/** Every blob of a pack up to this size is read. Of a larger one, those whose size is near an answer's. */
const SMALL_PACK = 20_000;
const isNear = (size: number, wanted: number): boolean => Math.abs(size - wanted) <= 256 + wanted / 50;

function* blobsToRead(
  store: ObjectStore,
  sizes: number[],
): Generator<{ id: string; read(): Buffer | undefined } | undefined> {
  for (const [id, { isBlob }] of store.loose) if (isBlob) yield { id, read: () => store.read(id)?.data };
  for (const { pack } of store.packs) {
    for (const { type, id, size, read } of pack.count <= SMALL_PACK || sizes.length > 0 ? pack.objects() : []) {
      const length = type === 'blob' && pack.count > SMALL_PACK ? size() : 0;
      // Yields in any case, so that the caller can let others have a turn.
      yield type === 'blob' && (pack.count <= SMALL_PACK || sizes.some((wanted) => isNear(length, wanted)))
        ? { id: id(), read }
        : undefined;
    }
  }
}

/** The blobs that hold an answer or a protected program, whether or not any commit leads to them. */
export async function leakedBlobs(
  store: ObjectStore,
  { search, programs, sizes, isHarmless }: BlobQuestion,
  graph: Graph,
): Promise<GitLeak[]> {
  const answers = new Map<string, string>();
  const copies = new Map<string, string>();
  for (const { blobId, origin, onlyNamed } of search?.key.wholes ?? [])
    if (!onlyNamed && store.find(blobId)) answers.set(blobId, origin);
  for (const { path, content } of programs) if (store.find(content.blobId)) copies.set(content.blobId, path);
  const examine = (id: string, data: Buffer | undefined, path?: string): void => {
    const match = data && search?.matchBytes(data, path);
    if (match) answers.set(id, match.origin);
    const identity = data?.toString('latin1', 0, 4) === '\x7fELF' ? elfIdentity(Bytes.of(data)) : undefined;
    const original = identity && programs.find(({ content }) => isSameProgram(identity, content.elf));
    if (original) copies.set(id, original.path);
  };
  for (const { blobPrefix, path } of search?.key.parts ?? []) {
    const id = blobPrefix && store.find(blobPrefix);
    if (id) examine(id, store.read(id)?.data, `/${path}`);
  }
  for (const blob of search || programs.length > 0 ? blobsToRead(store, sizes) : []) {
    if (blob) examine(blob.id, blob.read());
    await graph.pace();
  }
  for (const id of [...answers.keys()]) if (await isHarmless(id)) answers.delete(id);
  return (Object.entries({ answer: answers, protected: copies }) as [GitLeak['kind'], Map<string, string>][]).flatMap(
    ([kind, found]) => {
      const [example] = [...found.keys()].sort();
      return example ? [{ kind, count: found.size, example, detail: found.get(example) }] : [];
    },
  );
}

/** What a build commits stays loose, also after `git rm`. A blob that is a file too is reported as that file. */
export async function tokensInLooseBlobs(store: ObjectStore, files: Set<string>, graph: Graph): Promise<GitLeak[]> {
  const scanner = new SecretScanner();
  const leaks: GitLeak[] = [];
  for (const [id, { isBlob }] of store.loose) {
    const data = isBlob && !files.has(id) ? store.read(id)?.data : undefined;
    const tokens = data ? scanner.scan(data, true).filter(({ rule }) => !RULES_BY_ID.get(rule)?.generic) : [];
    for (const match of tokens.slice(0, 20))
      leaks.push({ kind: 'secret', count: 1, example: id, secret: hitOf(match) });
    await graph.pace();
  }
  return leaks;
}
