/** A draft has only a digest of a secret in a file. Its value is read again from there. */

import type { CheckedDraft } from '../../checks/draft.js';
import type { Repositories } from '../../facts/git/repositories.js';
import { FileReader } from '../../facts/view/file-reader.js';
import type { FileNode } from '../../facts/view/file-tree.js';
import type { View } from '../../facts/view/view.js';
import { Bytes } from '../../scan/bytes.js';
import type { Threads } from '../../scan/pool.js';
import { CREDENTIAL_FILE, passwordsInCredentialFile } from '../../scan/secrets/named-values.js';
import { secretDigest, spellingsWorthMasking } from '../../scan/secrets/passwords.js';
import type { KnownValues } from '../../scan/secrets/values.js';
import type { Spool } from '../../scan/spool.js';
import { LIMITS } from '../../util/limits.js';
import { groupBy } from '../../util/text.js';

export interface ValueSources extends Threads {
  view: View;
  tars: Map<number, Bytes>;
  spool: Spool;
  known: KnownValues;
  attestations(): Promise<Buffer[]>;
  repositories(): Promise<Repositories>;
}

/** An entry's headers stand before its bytes. Linux keeps up to 64 KiB in an extended attribute. */
const HEADER_BYTES = 128 * 1024;

/** One too short to be masked everywhere is still no word if it mixes both cases with digits. */
const spellingsToSearch = (value: string): string[] =>
  /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d).{6,7}$/.test(value) ? [value] : spellingsWorthMasking(value);

async function secretsIn(bytes: Bytes, { pool, signal }: Threads): Promise<string[]> {
  const { secrets } = await pool.run(
    'search',
    { source: bytes.ref, start: 0, end: bytes.size, isPublic: false },
    signal,
  );
  return [...secrets.keys()];
}

function secretsInHeader({ entry, source }: FileNode, { tars, known }: ValueSources): string[] {
  const before = tars
    .get(source)
    ?.slice(0, entry.offset)
    .read(Math.max(0, entry.offset - HEADER_BYTES));
  const texts = [Buffer.from(`${entry.path}\n${entry.link ?? ''}`), before ?? Buffer.alloc(0)];
  return texts.flatMap((text) => known.detector.scan(text, true)).map(({ value }) => value);
}

/** All secrets in the files at these paths, in their headers, and in these objects of git. */
async function secretsAt(paths: Set<string>, objects: string[], sources: ValueSources): Promise<string[]> {
  const { view, tars, spool } = sources;
  const files = view.marked.filter(({ path }) => paths.has(path));
  const reader = new FileReader(tars, files, spool);
  const named = view.nodes.filter(({ path, entry }) => entry.nameSecrets !== undefined && paths.has(path));
  const found = named.map((node) => secretsInHeader(node, sources));
  for (const file of files) {
    const bytes = await reader.read(file);
    found.push(await secretsIn(bytes, sources));
    if (CREDENTIAL_FILE.test(file.path))
      found.push(passwordsInCredentialFile(bytes.read(0, LIMITS.documentBytes).toString()));
  }
  for (const id of objects) {
    const object = (await sources.repositories()).graph.read(id);
    if (object) found.push(await secretsIn(Bytes.of(object.data), sources));
  }
  return found.flat();
}

/** The spellings of each draft's secret that are distinctive enough to be searched for. */
export async function valuesOf(drafts: CheckedDraft[], sources: ValueSources): Promise<Map<CheckedDraft, string[]>> {
  const { known } = sources;
  const paths = new Set(drafts.flatMap(({ path, aliases = [] }) => (path ? [path, ...aliases] : [])));
  const objects = drafts.flatMap(({ repair }) => (repair && 'objects' in repair ? repair.objects : []));
  const candidates = [
    ...(await secretsAt(paths, [...new Set(objects)], sources)),
    ...known.all.map(({ value }) => value),
  ];
  if (drafts.some(({ place, name }) => place === 'config' && (name === 'provenance' || name === 'attestation')))
    for (const data of await sources.attestations()) candidates.push(...(await secretsIn(Bytes.of(data), sources)));
  const byDigest = groupBy(new Set(candidates), secretDigest);
  return new Map(
    drafts.map((draft) => {
      const texts = draft.repair && 'texts' in draft.repair ? draft.repair.texts : [];
      const decoded = texts.flatMap((text) => known.detector.scanText(text)).map(({ value }) => value);
      const values = [...(byDigest.get(draft.identity ?? '') ?? []), ...texts, ...decoded];
      return [draft, [...new Set(values.flatMap(spellingsToSearch))]];
    }),
  );
}
