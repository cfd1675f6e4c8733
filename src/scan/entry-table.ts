import { parentOf } from '../util/paths.js';
import type { Coverage } from './coverage.js';
import { CONTENT_KINDS, type Content, ENTRY_TYPES, type Entry, isPlain, type SecretHit, weightOf } from './entry.js';

/** Where each field starts in a row's record. */
const AT = { offset: 0, size: 8, mtime: 16, uid: 24, gid: 32, mode: 40, type: 42, kind: 43, digests: 44 };
const RECORD_BYTES = 96;
const PAGE_ROWS = 256;
/** In place of a kind: the record holds no content. */
const NO_KIND = 255;

/** Two views of the same records. */
interface Page {
  numbers: DataView;
  bytes: Buffer;
}

function newPage(): Page {
  const memory = new ArrayBuffer(PAGE_ROWS * RECORD_BYTES);
  return { numbers: new DataView(memory), bytes: Buffer.from(memory) };
}

const startOf = (row: number): number => (row % PAGE_ROWS) * RECORD_BYTES;

/** V8 keeps a whole string alive for as long as a slice of it lives. */
const detached = (slice: string): string => JSON.parse(JSON.stringify(slice));

/**
 * The entries of one tar. An object for each would take 400 bytes of heap, so they are kept as records of fixed size,
 * and only what few entries have is kept as objects.
 */
export class EntryTable implements Iterable<Entry> {
  private readonly pages: Page[] = [];
  /** Neighbours share one string. */
  private readonly folders: string[] = [];
  private readonly names: string[] = [];
  private readonly rare = new Map<number, Pick<Entry, 'link' | 'content' | 'nameSecrets'>>();

  static from(entries: Iterable<Entry>): EntryTable {
    const table = new EntryTable();
    for (const entry of entries) table.push(entry);
    return table;
  }

  get length(): number {
    return this.names.length;
  }

  push({ path, type, mode, uid, gid, size, offset, mtime, link, content, nameSecrets }: Entry): void {
    const row = this.length;
    const [folder, previous] = [parentOf(path), this.folders.at(-1)];
    this.folders.push(folder === previous ? previous : folder);
    this.names.push(detached(path.slice(path.lastIndexOf('/') + 1)));
    if (row % PAGE_ROWS === 0) this.pages.push(newPage());
    const [{ numbers }, start] = [this.pageOf(row), startOf(row)];
    numbers.setFloat64(start + AT.offset, offset);
    numbers.setFloat64(start + AT.size, size);
    numbers.setFloat64(start + AT.mtime, mtime ?? NaN);
    numbers.setFloat64(start + AT.uid, uid);
    numbers.setFloat64(start + AT.gid, gid);
    numbers.setUint16(start + AT.mode, mode);
    numbers.setUint8(start + AT.type, ENTRY_TYPES.indexOf(type));
    numbers.setUint8(start + AT.kind, NO_KIND);
    if (link !== undefined) this.rare.set(row, { link });
    this.addScan(row, content, nameSecrets);
  }

  addScan(row: number, content: Content | undefined, nameSecrets: SecretHit[] = []): void {
    if (nameSecrets.length > 0) this.rare.set(row, { ...this.rare.get(row), nameSecrets });
    if (content && !isPlain(content)) this.rare.set(row, { ...this.rare.get(row), content });
    else if (content) {
      const [{ numbers, bytes }, start] = [this.pageOf(row), startOf(row)];
      numbers.setUint8(start + AT.kind, CONTENT_KINDS.indexOf(content.kind));
      bytes.write(content.sha256 + content.blobId, start + AT.digests, 'hex');
    }
  }

  /** Its entries, their members and the searches that hit them, which each take about as much memory. */
  weigh(): number {
    let weight = this.length;
    for (const { content } of this.rare.values()) weight += content ? weightOf(content) - 1 : 0;
    return weight;
  }

  folderAt(row: number): string {
    return this.folders[row] as string;
  }

  nameAt(row: number): string {
    return this.names[row] as string;
  }

  /** Whether it is a file of which nothing is known but its header, its kind and its digests. */
  isPlainFile(row: number): boolean {
    return this.pageOf(row).numbers.getUint8(startOf(row) + AT.kind) !== NO_KIND && !this.rare.has(row);
  }

  /** Each call makes a new object. */
  at(row: number): Entry {
    const { numbers, bytes } = this.pageOf(row);
    const start = startOf(row);
    const folder = this.folderAt(row);
    const mtime = numbers.getFloat64(start + AT.mtime);
    const kind = CONTENT_KINDS[numbers.getUint8(start + AT.kind)];
    const digests = kind ? bytes.toString('hex', start + AT.digests, start + RECORD_BYTES) : '';
    const entry: Entry = {
      path: `${folder === '/' ? '' : folder}/${this.nameAt(row)}`,
      type: ENTRY_TYPES[numbers.getUint8(start + AT.type)] as Entry['type'],
      mode: numbers.getUint16(start + AT.mode),
      uid: numbers.getFloat64(start + AT.uid),
      gid: numbers.getFloat64(start + AT.gid),
      size: numbers.getFloat64(start + AT.size),
      offset: numbers.getFloat64(start + AT.offset),
      mtime: Number.isNaN(mtime) ? undefined : mtime,
      content: kind && { kind, sha256: digests.slice(0, 64), blobId: digests.slice(64), coverage: 'read' },
    };
    const rare = this.rare.get(row);
    return rare ? Object.assign(entry, rare) : entry;
  }

  /** `end` may lie past the last row. */
  slice(start: number, end: number): Entry[] {
    return Array.from({ length: Math.min(end, this.length) - start }, (_, at) => this.at(start + at));
  }

  some(test: (entry: Entry) => unknown): boolean {
    for (const entry of this) if (test(entry)) return true;
    return false;
  }

  *[Symbol.iterator](): Iterator<Entry> {
    for (let row = 0; row < this.length; row++) yield this.at(row);
  }

  private pageOf(row: number): Page {
    return this.pages[Math.floor(row / PAGE_ROWS)] as Page;
  }
}

/** What a scan of a tar gives. */
export interface FileTable {
  entries: EntryTable;
  coverage: Coverage;
}
