import { AFTER_THE_END, endOf, readTar, type TarEntry } from '../scan/archives/tar.js';
import { Bytes } from '../scan/bytes.js';
import { absolute } from '../util/paths.js';
import { sortedBy } from '../util/text.js';
import type { Edit, LayerEdits } from './edits.js';
import { BLOCK, blankHeader, changeHeader, type HeaderChanges, paddingOf } from './tar-header.js';

/** A file that has hard links. */
interface LinkedFile {
  header: Bytes;
  bytes: Bytes;
  /** The name that has the bytes in the new layer, by the digest of the new data, or by "" for its own. */
  holders: Map<string, string>;
}

const piece = (data: Buffer): Bytes => Bytes.of(data);

function withData(header: Buffer, changes: HeaderChanges, bytes: Bytes): Bytes[] {
  return [piece(changeHeader(header, { ...changes, size: bytes.size })), bytes, piece(paddingOf(bytes.size))];
}

/** A name whose target has gone, or has other bytes now, takes the bytes over. Later names then link to it. */
function relink(entry: TarEntry, header: Bytes, file: LinkedFile, { data, attributes }: Edit): Bytes[] {
  const { name, link, mode, uid, gid } = entry;
  const holder = file.holders.get(data?.sha256 ?? '');
  if (holder === undefined) {
    file.holders.set(data?.sha256 ?? '', name);
    return withData(file.header.read(), { path: name, mode, uid, gid, ...attributes }, data?.bytes ?? file.bytes);
  }
  const isSameTarget = absolute(holder) === absolute(link);
  if (isSameTarget && !attributes) return [header];
  return [piece(changeHeader(header.read(), { linkpath: isSameTarget ? undefined : holder, ...attributes }))];
}

/** The pieces of a layer with its edits made. Every entry that has none keeps its bytes. */
export function* rewriteLayer(tar: Bytes, edits: LayerEdits): Generator<Bytes> {
  const targets = new Set<string>();
  for (const { type, link } of readTar(tar, false)) if (type === 'hardlink') targets.add(absolute(link));
  const linked = new Map<string, LinkedFile>();
  // The entries from `copied` to `start` are unchanged, and are given as one piece.
  let [copied, start] = [0, 0];
  for (const entry of readTar(tar, false)) {
    const { type, offset, size, name } = entry;
    const path = absolute(name);
    const edit = edits.of({ path, offset, type });
    const [header, bytes] = [tar.slice(start, offset - start), tar.slice(offset, size)];
    const file = type === 'hardlink' ? linked.get(absolute(entry.link)) : undefined;
    if (targets.has(path)) {
      const holders = new Map(edit?.isDropped ? [] : [[edit?.data?.sha256 ?? '', name]]);
      if (type !== 'hardlink' || file) linked.set(path, file ?? { header, bytes, holders });
    }
    if (edit || file) {
      yield tar.slice(copied, start - copied);
      copied = endOf(entry);
    }
    start = endOf(entry);
    if (edit?.isDropped) continue;
    if (file) yield* relink(entry, header, file, edit ?? {});
    else if (edit) yield* withData(header.read(), { ...edit.attributes }, edit.data?.bytes ?? bytes);
  }
  yield tar.slice(copied, start - copied);
  // A tar may end with its last file's bytes.
  if (start > tar.size && copied < start) yield piece(paddingOf(tar.size));

  for (const { path, attributes, data } of sortedBy(edits.additions.values(), (each) => each.path)) {
    const changes = { path: path.slice(1) + (data ? '' : '/'), ...attributes };
    yield* withData(blankHeader(data ? 'file' : 'dir'), changes, data?.bytes ?? piece(Buffer.alloc(0)));
  }
  yield piece(Buffer.alloc(2 * BLOCK));
  const trailer = tar.slice(start).withoutLeadingZeros();
  const asEntry = { path: `/.wh.${AFTER_THE_END}`, offset: tar.size - trailer.size, type: 'file' } as const;
  if (!edits.of(asEntry)?.isDropped) yield trailer;
}
