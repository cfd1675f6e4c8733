import { archiveFormatOf } from '../../scan/archives/formats.js';
import { ExpansionBudget, visitMembers } from '../../scan/archives/open.js';
import type { Bytes } from '../../scan/bytes.js';
import type { Content } from '../../scan/entry.js';
import type { Spool } from '../../scan/spool.js';
import { SharedWork } from '../../util/shared.js';
import type { FileNode, ImageFile } from './file-tree.js';

/** What was made from the files of a tar. It lasts as long as the tar's bytes do. */
const MADE = new WeakMap<Bytes, Map<string, SharedWork<unknown>>>();

/** Gives the bytes of some files of a view, also of those inside archives. It has only tars that are at hand. */
export class FileReader {
  private readonly wanted: Set<Content>;
  private readonly opened = new Set<FileNode>();
  private readonly members = new Map<Content, Bytes>();

  /** `tars` are by a node's `source`. Of an archive's members, only those among `files` are kept. */
  constructor(
    private readonly tars: Map<number, Bytes>,
    files: ImageFile[],
    private readonly spool: Spool,
  ) {
    this.wanted = new Set(files.map(({ content }) => content));
  }

  readNode({ source, entry, path }: FileNode): Bytes {
    const tar = this.tars.get(source);
    if (!tar) throw new Error(`the bytes of ${path} were not fetched`);
    return tar.slice(entry.offset, entry.size);
  }

  async read({ node, path, content }: ImageFile): Promise<Bytes> {
    const whole = this.readNode(node);
    if (content === node.entry.content) return whole;
    if (!this.opened.has(node))
      await this.unpack(whole, node.entry.content as Content, new ExpansionBudget(whole.size));
    this.opened.add(node);
    const bytes = this.members.get(content);
    if (!bytes) throw new Error(`${path} could not be unpacked`);
    return bytes;
  }

  /** Makes something of some files once for all audits that have their tar open. `name` tells what, and how. */
  shared<T>(files: (ImageFile | undefined)[], name: string, make: () => Promise<T>): Promise<T> {
    const present = files.flatMap((file) => file ?? []);
    const source = present[0]?.node.source ?? -1;
    const tar = this.tars.get(source);
    // The bytes of an archive's member last only as long as this reader.
    if (!tar || present.some(({ node, content }) => node.source !== source || content !== node.entry.content))
      return make();
    const made = MADE.get(tar) ?? new Map<string, SharedWork<unknown>>();
    const key = [name, ...present.map(({ node }) => node.entry.offset)].join(' ');
    const work = made.get(key) ?? new SharedWork();
    MADE.set(tar, made.set(key, work));
    return work.get(make, 2) as Promise<T>;
  }

  /** Takes the way that the scan took, whose members are in the order in which it met them. */
  private async unpack(bytes: Bytes, content: Content, budget: ExpansionBudget): Promise<void> {
    const format = content.members?.length ? archiveFormatOf(bytes) : undefined;
    if (!format) {
      if (this.wanted.has(content)) this.members.set(content, await this.spool.collect(bytes.chunks(), Infinity));
      return;
    }
    const members = content.members?.values();
    await visitMembers(bytes, format, budget, async (_, inner) => {
      const member = members?.next().value;
      if (member) await this.unpack(inner, member.content, budget);
    });
  }
}
