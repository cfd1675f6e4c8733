import type { Skip } from '../../scan/coverage.js';
import { isSameProgram } from '../../scan/elf.js';
import { type Content, type SecretHit, withMembers } from '../../scan/entry.js';
import { isVendors } from '../../scan/secrets/rules.js';
import { groupBy, sortedBy } from '../../util/text.js';
import { SURE_DIGITS } from '../answers/binaries.js';
import { type AnswerPart, originOf } from '../answers/part.js';
import type { AnswerSearch } from '../answers/search.js';
import { type BlobChoice, visitBlobs } from './blob-scans.js';
import type { GitLeak } from './facts.js';
import type { Graph } from './graph.js';
import type { PublicHistory } from './public-history.js';
import type { ObjectStore } from './store.js';

export interface BlobSearch extends Omit<BlobChoice, 'isCompared' | 'needsSha256'> {
  search?: AnswerSearch;
  programs: { path: string; content: Content }[];
  /** Blobs that are files too. A token or unread data in one is reported as that file's. */
  files: Set<string>;
  /** Whether a blob is accounted for elsewhere, or is a part of the history that the task allows. */
  isHarmless(id: string): Promise<boolean>;
}

interface Sighting {
  id: string;
  hit: SecretHit;
}

const NESTED_PACK: Skip = { why: 'unknown-format', detail: 'a git pack inside a git blob is not opened' };

function firstOf(kind: GitLeak['kind'], found: Map<string, string>): GitLeak[] {
  const [example] = [...found.keys()].sort();
  const holds = [...new Set(found.values())].sort();
  return example ? [{ kind, count: found.size, example, detail: found.get(example), holds }] : [];
}

/** A patch names the blob that it makes, and so tells its path. A short id may meet another, so the content must fit. */
function originOfNamedBlob(part: AnswerPart, data: Buffer, search: AnswerSearch): string | undefined {
  if (part.isBinary) {
    const isSure = data.length > 0 && ((part.blobPrefix?.length ?? 0) >= SURE_DIGITS || data.includes(0));
    return isSure ? originOf(part) : undefined;
  }
  const match = search.matchBytes(data, `/${part.path}`);
  return match?.isWeak ? undefined : match?.origin;
}

/** One for each secret that stands anywhere but in the given base's past. */
async function secretLeaks(sightings: Sighting[], history: PublicHistory, graph: Graph): Promise<GitLeak[]> {
  if (sightings.length === 0) return [];
  const publicBlobs = await history.blobs();
  const own = sightings.filter(({ id }) => !publicBlobs.has(id) && !history.commits.has(id));
  const paths = await graph.pathsOf(own.flatMap(({ id, hit }) => (isVendors(hit) ? [] : id)));
  const sorted = sortedBy(own, ({ id }) => id);
  return Array.from(groupBy(sorted, ({ hit }) => hit.digest).values(), (same) => {
    const [{ id: example, hit: secret }] = same;
    const names = isVendors(secret) ? undefined : same.flatMap(({ id }) => [...(paths.get(id) ?? [''])]);
    return { kind: 'secret', count: 1, example, secret, paths: names };
  });
}

/** The blobs that hold an answer, a protected program or a secret, whether or not any commit leads to them. */
export async function leakedBlobs(store: ObjectStore, wanted: BlobSearch, graph: Graph): Promise<GitLeak[]> {
  const { search, programs, valueKeys, history, files, isHarmless } = wanted;
  const answers = new Map<string, string>();
  const copies = new Map<string, string>();
  const sightings: Sighting[] = [];
  const secrets = new Map<string, GitLeak>();
  for (const { blobId, origin, onlyNamed } of search?.key.wholes ?? [])
    if (blobId && !onlyNamed && store.find(blobId)) answers.set(blobId, origin);
  for (const { path, content } of programs) if (store.find(content.blobId)) copies.set(content.blobId, path);
  for (const part of search?.key.parts ?? []) {
    const id = part.blobPrefix && store.find(part.blobPrefix);
    const object = id ? store.read(id) : undefined;
    if (!id || object?.type !== 'blob') continue;
    const origin = search && originOfNamedBlob(part, object.data, search);
    if (origin) answers.set(id, origin);
  }
  const unread: { id: string; skip: Skip }[] = [];
  const note = (id: string, whole: Content): void => {
    const isMessage = store.commits.has(id) || store.tags.has(id);
    for (const { path, content } of withMembers({ path: '', size: 0, content: whole })) {
      const skip = content.kind === 'git-pack' ? NESTED_PACK : content.coverage;
      // One that is a file too is judged there.
      if (skip !== 'read' && !files.has(id)) unread.push({ id, skip });
      const match = isMessage ? undefined : search?.matchContent(content, path || undefined);
      if (match && !match.isWeak) answers.set(id, match.origin);
      const original = programs.find(
        ({ content: own }) => own.blobId === content.blobId || (content.elf && isSameProgram(content.elf, own.elf)),
      );
      if (original) copies.set(id, original.path);
      for (const rule of valueKeys.filter((key) => content.found?.[key]))
        secrets.set(rule, { kind: 'secret', count: 1, example: id, secret: { rule, digest: '', encodings: [] } });
      // Old versions of manuals and tests are full of passwords that nobody can change any more.
      for (const hit of files.has(id) ? [] : (content.secrets ?? []))
        if (isVendors(hit) || hit.rule === 'private-key') sightings.push({ id, hit });
    }
  };
  const isCompared = search !== undefined || programs.length > 0;
  const needsSha256 = search?.key.wholes.some(({ blobId }) => !blobId) ?? false;
  await visitBlobs(store, { ...wanted, isCompared, needsSha256 }, graph.pace, note);
  // The threads finish in any order.
  for (const { id, skip } of sortedBy(unread, (each) => each.id)) {
    const isPublic = skip.why !== 'limit' && (await history.blobs()).has(id);
    store.skip({
      why: isPublic ? 'upstream-history' : skip.why,
      detail: `the blob ${id.slice(0, 12)}: ${skip.detail}`,
    });
  }
  for (const id of [...answers.keys()]) if (await isHarmless(id)) answers.delete(id);
  const found = await secretLeaks(sightings, history, graph);
  return [...firstOf('answer', answers), ...firstOf('protected', copies), ...secrets.values(), ...found];
}
