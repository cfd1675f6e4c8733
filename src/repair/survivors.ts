/** What is left of a leak once all mends are made. A mend that would only hide it from the audit is refused. */

import { Refusal, type Removal } from '../checks/offer.js';
import type { Checkout } from '../facts/git/checkouts.js';
import type { Repositories } from '../facts/git/repositories.js';
import { descend, type FileNode, type ImageFile, isSameFile } from '../facts/view/file-tree.js';
import { isInstalled } from '../facts/view/packages.js';
import { isPresent } from '../facts/view/view.js';
import { absolute, ancestorsOf, isWithin } from '../util/paths.js';
import { groupBy, someOf } from '../util/text.js';
import type { ImageFiles } from './image-files.js';

export class Survivors {
  /** The files that stay and have the bytes of one that goes, by digest. */
  private readonly twins: Map<string, ImageFile[]>;
  private readonly tracked = new Map<Checkout, Map<string, string>>();

  constructor(
    private readonly files: ImageFiles,
    private readonly repositories: () => Promise<Repositories>,
  ) {
    const { view, edits } = files;
    const stays = ({ content, node }: ImageFile): boolean =>
      edits.lostContents.has(content.sha256) && isPresent(node) && !edits.loses(node);
    this.twins = groupBy(view.files.filter(stays), ({ content }) => content.sha256);
  }

  /** The files that keep the bytes of a removed file or folder. Throws a `Refusal` where it should not be removed. */
  async ofRemoval(path: string, { isForbidden }: Removal): Promise<string[]> {
    const top = this.files.at(path);
    const paths: string[] = [];
    for (const node of top ? descend(top) : []) {
      if (node.children || !this.files.edits.loses(node)) continue;
      const twins = this.twins.get(node.entry.content?.sha256 ?? '') ?? [];
      // Package managers link what they install to their caches.
      const links = twins.filter((twin) => isSameFile(twin.node, node) && !isInstalled(twin.path));
      if (isForbidden && links.length > 0)
        throw new Refusal(
          `The same file is also at ${someOf(links.map((link) => link.path))}. Add that to "forbid" too.`,
        );
      await this.checkRepositories(node, Boolean(isForbidden) && twins.length === 0 && node.entry.size > 0);
      for (const twin of twins) paths.push(twin.path);
    }
    return paths;
  }

  /** With `inAnyCommit`, it must be in none of the objects of the repository around it. */
  private async checkRepositories({ path, entry }: FileNode, inAnyCommit: boolean): Promise<void> {
    const { files, tracked } = this;
    if (![...ancestorsOf(path), '/'].some((folder) => files.at(absolute('.git', folder)))) return;
    const { checkouts, graph } = await this.repositories();
    for (const checkout of checkouts) {
      const { workTree, folder, head } = checkout;
      const headFile = folder.files.get('HEAD')?.node;
      const isGone = !headFile || !isPresent(headFile) || files.edits.removes(headFile.path);
      if (!workTree || !isWithin(path, workTree) || isGone) continue;
      if (!tracked.has(checkout)) tracked.set(checkout, await graph.files(head));
      if (tracked.get(checkout)?.has(path.slice(workTree.replace(/\/$/, '').length + 1)))
        throw new Refusal(`The repository ${folder.path} tracks it, so it has to be taken out of that commit.`);
      const holders = graph.stores
        .filter((store) => inAnyCommit && store.folder === folder)
        .flatMap((store) => graph.idsOf(entry.content?.blobId ?? '').flatMap((id) => store.fileOf(id) ?? []));
      if (holders.length > 0)
        throw new Refusal(
          `The repository ${folder.path} has it too, staged or in a commit. Remove it from that repository in the build.`,
        );
    }
  }
}
