import type { ImageFile } from '../../facts/view/file-tree.js';
import type { View } from '../../facts/view/view.js';
import { IN_PNPM_STORE } from '../../scan/releases.js';
import { groupBy } from '../../util/text.js';

const PACKAGE_FOLDER = /[/!]node_modules\/(@[^/]+\/)?[^/]+$/;

interface NpmListing {
  /** The lock file, or the cache's index. */
  path: string;
  /** It names no registry but npm's own. Any other may be a mirror of that, or private. */
  isPublic: boolean;
}

/** Tells which files are as a registry published them: the cache has the tarball, and a lock file has its digest. */
export class NpmTarballs {
  /** For each published tarball that holds secrets, the file that lists it. */
  private readonly listedIn = new Map<ImageFile['node'], NpmListing>();
  private readonly bySha256: Map<string, ImageFile[]>;

  /** Only the files with secrets are asked about. */
  constructor(view: View, withSecrets: ImageFile[]) {
    const tarballs = withSecrets.flatMap(
      ({ node }) => node.entry.content?.integrity?.map((digest) => ({ digest, node })) ?? [],
    );
    const byDigest = groupBy(tarballs, ({ digest }) => digest);
    for (const { path, content } of tarballs.length > 0 ? view.marked : [])
      for (const [digest, isPublic] of content.metadata?.published ?? [])
        for (const { node } of byDigest.get(digest) ?? [])
          if (!this.listedIn.has(node) || !isPublic) this.listedIn.set(node, { path, isPublic });
    this.bySha256 = groupBy(withSecrets, ({ content }) => content.sha256);
  }

  /** What shows a file to be unchanged at its place in its package. */
  listingOf(file: ImageFile): NpmListing | undefined {
    const isSameFile = ({ path, node }: ImageFile): boolean => {
      // All of a tarball is in one folder, as a rule `package`.
      const name = path.slice(node.path.length).replace(/^![^/]+/, '');
      const isInstalled = file.path.endsWith(name) && PACKAGE_FOLDER.test(file.path.slice(0, -name.length));
      return node === file.node || isInstalled || IN_PNPM_STORE.test(file.path);
    };
    const published = this.bySha256
      .get(file.content.sha256)
      ?.find((each) => this.listedIn.has(each.node) && isSameFile(each));
    return published && this.listedIn.get(published.node);
  }

  /** pnpm's store has no names, so a file there goes by the path at which it is installed. */
  pathOf({ path, content }: ImageFile): string {
    const twins = IN_PNPM_STORE.test(path) ? this.bySha256.get(content.sha256) : undefined;
    return twins?.find((each) => each.path.includes('/node_modules/'))?.path ?? path;
  }
}
