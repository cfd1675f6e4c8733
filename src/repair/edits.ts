import { createHash } from 'node:crypto';
import type { FileNode } from '../facts/view/file-tree.js';
import { Bytes } from '../scan/bytes.js';
import type { Entry } from '../scan/entry.js';
import { ancestorsOf, isWithin } from '../util/paths.js';
import { digestOf, sortedBy } from '../util/text.js';

/** New bytes for a file. */
export interface Data {
  bytes: Bytes;
  sha256: string;
}

export type Attributes = Partial<Pick<Entry, 'mode' | 'uid' | 'gid' | 'mtime'>>;

/** What becomes of one entry of a layer. */
export interface Edit {
  isDropped?: boolean;
  data?: Data;
  attributes?: Attributes;
}

/** An entry that is put at a layer's end. With no `data` it is a folder. */
interface Addition {
  path: string;
  attributes: Required<Attributes>;
  data?: Data;
}

export function dataOf(content: Buffer): Data {
  return { bytes: Bytes.of(content), sha256: createHash('sha256').update(content).digest('hex') };
}

/** The changes to one layer. */
export class LayerEdits {
  readonly additions = new Map<string, Addition>();
  /** Everything in these folders is dropped, and their own entries too. */
  readonly droppedFolders = new Set<string>();
  /** By path, then by where the bytes start, since a tar may have a path twice. */
  private readonly edits = new Map<string, Map<number, Edit>>();

  set({ path, offset }: Entry, edit: Edit): void {
    const versions = this.edits.get(path) ?? new Map<number, Edit>();
    const earlier = versions.get(offset);
    const attributes = (earlier?.attributes ?? edit.attributes) && { ...earlier?.attributes, ...edit.attributes };
    this.edits.set(path, versions.set(offset, { ...earlier, ...edit, attributes }));
  }

  /** The node of a hard link has the offset of its target, so a link goes by its path alone. */
  of({ path, offset, type }: Pick<Entry, 'path' | 'offset' | 'type'>): Edit | undefined {
    for (const folder of this.droppedFolders) if (isWithin(path, folder)) return { isDropped: true };
    const versions = this.edits.get(path);
    return type === 'hardlink' ? [...(versions?.values() ?? [])].at(-1) : versions?.get(offset);
  }

  /** Equal for the same changes, in whatever order they were made. */
  get digest(): string {
    const edits = [...this.edits].flatMap(([path, versions]) =>
      Array.from(versions, ([offset, { isDropped, data, attributes }]) =>
        isDropped ? [path, offset] : [path, offset, data?.sha256, attributes],
      ),
    );
    const additions = [...this.additions.values()].map(({ path, attributes, data }) => [
      path,
      attributes,
      data?.sha256,
    ]);
    return digestOf(
      [edits, additions, [...this.droppedFolders]].map((list) => sortedBy<unknown>(list, JSON.stringify)),
    );
  }
}

/** The changes to an image's layers, and what they are meant to do to its tree. */
export class Edits {
  readonly layers = new Map<number, LayerEdits>();
  /** The paths of the tree that may differ afterwards. */
  readonly changed = new Set<string>();
  /** The files and folders of the tree that have to be gone, with all in them, and the layer of each. */
  readonly removed = new Map<string, number | undefined>();
  /** The digests of the contents that were dropped or replaced. */
  readonly lostContents = new Set<string>();

  inLayer(layer: number): LayerEdits {
    const edits = this.layers.get(layer) ?? new LayerEdits();
    this.layers.set(layer, edits);
    return edits;
  }

  change(node: FileNode, edit: Edit): void {
    const { content, size } = node.entry;
    // A folder that no entry describes is in no layer.
    if (node.layer !== undefined && node.entry.offset >= 0) this.inLayer(node.layer).set(node.entry, edit);
    if (node.exposure !== 'lower-layer') this.changed.add(node.path);
    if (content && size > 0 && (edit.isDropped || edit.data)) this.lostContents.add(content.sha256);
  }

  /** Whether a path is removed, itself or with a folder. */
  removes(path: string): boolean {
    return [path, ...ancestorsOf(path)].some((each) => this.removed.has(each));
  }

  drops({ layer, entry }: Pick<FileNode, 'layer' | 'entry'>): boolean {
    return Boolean(this.layers.get(layer ?? -1)?.of(entry)?.isDropped);
  }

  /** Whether a file is dropped, or gets other bytes. */
  loses({ layer, entry }: FileNode): boolean {
    const edit = this.layers.get(layer ?? -1)?.of(entry);
    return Boolean(edit?.isDropped || edit?.data);
  }

  add(layer: number, addition: Addition): void {
    this.inLayer(layer).additions.set(addition.path, addition);
    this.changed.add(addition.path);
  }
}
