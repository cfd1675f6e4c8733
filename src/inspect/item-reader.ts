import { archiveFormatOf, ExpansionBudget, visitMembers } from '../content/archives/open.js';
import type { Bytes } from '../content/bytes.js';
import type { Spool } from '../content/spool.js';
import { LIMITS } from '../model/limits.js';
import type { FileNode } from '../tree/file-tree.js';
import type { Item } from '../tree/view.js';

/** Gives the bytes of any item of a view, also of one inside an archive. */
export class ItemReader {
  private readonly unpacked = new Map<FileNode, Map<string, Bytes>>();

  /** Of an archive, only the members that `isWanted` are kept. */
  constructor(
    private readonly tarOf: (source: number) => Promise<Bytes>,
    private readonly spool: Spool,
    private readonly isWanted: (path: string) => boolean,
  ) {}

  async readNode({ source, entry }: FileNode): Promise<Bytes> {
    return (await this.tarOf(source)).slice(entry.offset, entry.size);
  }

  async read({ node, path, content }: Item): Promise<Bytes> {
    if (content === node.entry.content) return this.readNode(node);
    if (!this.unpacked.has(node)) {
      const [bytes, members] = [await this.readNode(node), new Map<string, Bytes>()];
      await this.unpack(node.path, bytes, new ExpansionBudget(bytes.size), members);
      this.unpacked.set(node, members);
    }
    const bytes = this.unpacked.get(node)?.get(path);
    if (!bytes) throw new Error(`${path} could not be unpacked`);
    return bytes;
  }

  private async unpack(
    path: string,
    bytes: Bytes,
    budget: ExpansionBudget,
    members: Map<string, Bytes>,
    depth = 0,
  ): Promise<void> {
    const format = archiveFormatOf(bytes);
    if (!format && this.isWanted(path)) members.set(path, await this.spool.collect(bytes.chunks(), Infinity));
    // Each level may be a compressed tar, which is two steps.
    if (!format || depth === 2 * LIMITS.archiveDepth) return;
    await visitMembers(bytes, format, budget, (name, inner) =>
      this.unpack(name ? `${path}!${name}` : path, inner, budget, members, depth + 1),
    );
  }
}
