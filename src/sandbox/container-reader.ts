import type { ContainerFiles } from '../facts/runtime.js';
import { isRoot } from '../facts/view/agent.js';
import { impliedFolder, nameOf } from '../facts/view/file-tree.js';
import type { Container } from '../image/engine/container.js';
import { readTar } from '../scan/archives/tar.js';
import { Bytes } from '../scan/bytes.js';
import { gapsOf } from '../scan/coverage.js';
import { type Entry, UNKNOWN_OWNER } from '../scan/entry.js';
import { scanTar } from '../scan/scan-tar.js';
import { Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { absolute } from '../util/paths.js';
import type { ProbeContext, ReadSubtree } from './context.js';

/** Reads a container's files through the engine, so that no program of the image has a say. */
export class ContainerReader {
  readonly files: ContainerFiles<ReadSubtree> = { deleted: [], folders: [], subtrees: [], listed: [] };
  readonly gaps = new Gaps();

  /** `user` is the agent. */
  constructor(
    readonly container: Container,
    private readonly user: string,
    private readonly context: ProbeContext,
  ) {}

  /** Reads a path and all below it. What arrived before a failure is kept, beside a gap. */
  async readSubtree(root: string): Promise<ReadSubtree | undefined> {
    const { spool, pool, signal } = this.context;
    return this.gaps.attempt({ probe: 'files', path: root }, async () => {
      const chunks = await this.container.archive(root, signal);
      if (!chunks) return undefined;
      const tar = spool.receive(chunks, LIMITS.containerBytes);
      // Engines name the top entry `tmp`, `tmp/`, `.` or `/`.
      let isNamed: boolean | undefined;
      const pathOf = (name: string): string => {
        const path = absolute(name);
        isNamed ??= path === `/${nameOf(root)}` && root !== '/';
        return absolute(`.${isNamed ? path.slice(nameOf(root).length + 1) : path}`, root);
      };
      const { entries: table, coverage } = await scanTar(tar, { pool, signal, needsEnd: true, pathOf });
      const entries = [...table];
      this.gaps.add(...gapsOf(coverage, { probe: 'files', path: root }));
      // Podman gives every file of an archive the same owner.
      if (this.context.session.engine.isPodman) for (const entry of entries) entry.uid = UNKNOWN_OWNER;
      const subtree = { root, entries, tar: tar.bytes };
      this.files.subtrees.push(subtree);
      return subtree;
    });
  }

  /** Like `readSubtree`, and where the path is a symlink, also reads what it leads to. Returns that path. */
  async readThroughLink(path: string): Promise<string> {
    // Docker's archive of a symlink is the link, and Podman's is its target, so the link is resolved first.
    const stat = await this.container.stat(path, this.context.signal);
    const real = stat?.linkTarget ? absolute(stat.linkTarget) : path;
    if (real !== path) {
      const link: Entry = { ...impliedFolder(path), type: 'symlink', mode: 0o777, link: real };
      this.files.subtrees.push({ root: path, entries: [link], tar: Bytes.of(Buffer.alloc(0)) });
    }
    if (stat) await this.readSubtree(real);
    return real;
  }

  /** Notes the mode of a folder, and its owner unless the agent is root. False for anything but a folder. */
  async readFolder(path: string): Promise<boolean> {
    const { spool, session, signal } = this.context;
    const stat = await this.container.stat(path, signal);
    if (stat?.type !== 'dir') return false;
    let owner = {};
    if (!isRoot(this.user) && !session.engine.isPodman) {
      // Only an archive tells the owner, and its first header is enough.
      const bytes = await spool.receive((await this.container.archive(path, signal)) ?? [], 16 * 1024).reach();
      const [top] = readTar(bytes, true);
      owner = { uid: top?.uid ?? 0, gid: top?.gid ?? 0 };
    }
    this.files.folders.push({ path, mode: stat.mode, ...owner });
    return true;
  }
}
