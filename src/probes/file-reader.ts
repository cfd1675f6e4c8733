import { readTar } from '../content/archives/tar.js';
import { Bytes } from '../content/bytes.js';
import { indexTar } from '../content/index-tar.js';
import type { Container } from '../engine/container.js';
import { type Entry, UNKNOWN_OWNER } from '../model/entry.js';
import { messageOf, orGap } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { absolute } from '../model/paths.js';
import type { ContainerFiles } from '../model/runtime.js';
import { impliedFolder, nameOf } from '../tree/file-tree.js';
import type { ProbeContext, ReadSubtree } from './context.js';

const OPEN_TO_ALL = 0o011;

/** Reads a container's files through the engine, so that no program of the image has a say. */
export class FileReader {
  readonly files: ContainerFiles<ReadSubtree> = { deleted: [], folders: [], subtrees: [], listed: [] };

  constructor(
    readonly container: Container,
    private readonly context: ProbeContext,
  ) {}

  /** Reads a path and all below it. What arrived before a failure is kept, beside a gap. */
  async readSubtree(root: string): Promise<ReadSubtree | undefined> {
    const { gaps, spool, pool, signal } = this.context;
    return orGap(gaps, { probe: 'files', path: root }, async () => {
      const chunks = await this.container.archive(root, signal);
      if (!chunks) return undefined;
      const { bytes: tar, error } = await spool.collectPartly(chunks, LIMITS.containerBytes);
      // Engines name the top entry `tmp`, `tmp/`, `.` or `/`.
      let isNamed: boolean | undefined;
      const pathOf = (name: string): string => {
        const path = absolute(name);
        isNamed ??= path === `/${nameOf(root)}` && root !== '/';
        return absolute(`.${isNamed ? path.slice(nameOf(root).length + 1) : path}`, root);
      };
      const { entries, problem } = await indexTar(tar, { pool, signal, needsEnd: true, pathOf });
      if (error || problem)
        gaps.push({ probe: 'files', path: root, reason: error ? messageOf(error) : String(problem) });
      // Podman gives every file of an archive the same owner.
      if (this.context.session.engine.isPodman) for (const entry of entries) entry.uid = UNKNOWN_OWNER;
      const subtree = { root, entries, tar };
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

  /** Notes the mode of a folder, and its owner where that decides who gets in. False for anything but a folder. */
  async readFolder(path: string): Promise<boolean> {
    const { spool, session, signal } = this.context;
    const stat = await this.container.stat(path, signal);
    if (stat?.type !== 'dir') return false;
    let owner = {};
    if ((stat.mode & OPEN_TO_ALL) !== OPEN_TO_ALL && !session.engine.isPodman) {
      // Only an archive tells the owner, and its first header is enough.
      const { bytes } = await spool.collectPartly((await this.container.archive(path, signal)) ?? [], 16 * 1024);
      const [top] = readTar(bytes, true);
      owner = { uid: top?.uid ?? 0, gid: top?.gid ?? 0 };
    }
    this.files.folders.push({ path, mode: stat.mode, ...owner });
    return true;
  }
}
