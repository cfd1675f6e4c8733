import type { Content } from '../../scan/entry.js';
import { shortDigest } from '../../scan/metadata.js';
import { absolute, isWithin, parentOf } from '../../util/paths.js';
import type { ImageFile } from './file-tree.js';
import type { View } from './view.js';

interface Listing {
  manifest: ImageFile;
  /** As the manifest writes it. */
  name: string;
}

/** The end of a manifest's path. What stands before it is the folder that its names start from. */
const MANIFEST =
  /[/!](var\/lib\/dpkg\/.*|conda-meta\/[^/]+|info\/paths\.json|\.cargo-checksum\.json|[^/!]+\.dist-info\/RECORD)$/s;

const digestsOf = ({ sha256, md5 = '' }: Content): string[] => [shortDigest(sha256), shortDigest(md5)];

/** Tells which files stand unchanged at the place where a package's manifest lists them. */
export class Manifests {
  private readonly byDigest = new Map<string, Listing[]>();

  /** Only the listings of `wanted` are kept. */
  constructor(
    private readonly view: View,
    wanted: ImageFile[],
  ) {
    for (const { content, node } of wanted)
      for (const digest of [content, node.entry.content as Content].flatMap(digestsOf)) this.byDigest.set(digest, []);
    const local = new Set(
      view.marked.filter(({ content }) => content.metadata?.isFromNoIndex).map(({ path }) => parentOf(path)),
    );
    for (const manifest of wanted.length > 0 ? view.marked : []) {
      // A package that was built from a folder or a clone lists whatever that held.
      if (!manifest.content.metadata?.listed || local.has(parentOf(manifest.path))) continue;
      for (const line of manifest.content.metadata.listed.split('\n')) {
        const space = line.indexOf(' ');
        this.byDigest.get(line.slice(0, space))?.push({ manifest, name: line.slice(space + 1) });
      }
    }
  }

  /** The manifest of an installed package that lists the file, or the archive that holds it. */
  installedBy(item: ImageFile): string | undefined {
    const { node } = item;
    const isInstalled = ({ manifest }: Listing): boolean => manifest.path === manifest.node.path;
    return this.listingsOf(node.entry.content as Content).find(
      (each) => isInstalled(each) && this.isAt(each, node.path),
    )?.manifest.path;
  }

  /** The manifest that lists a member from within the same archive. */
  packedBy({ path, content, node }: ImageFile): string | undefined {
    const isOwn = ({ manifest, name }: Listing): boolean =>
      manifest.node === node && path.replaceAll('!', '/').endsWith(`/${name}`);
    return this.listingsOf(content).find(isOwn)?.manifest.path;
  }

  private listingsOf(content: Content): Listing[] {
    return digestsOf(content).flatMap((digest) => this.byDigest.get(digest) ?? []);
  }

  private isAt({ manifest, name }: Listing, path: string): boolean {
    const base = manifest.path.replace(MANIFEST, '') || '/';
    const listed = absolute(name, base);
    // conda puts a package for any Python into the site-packages of the environment's own.
    const isNoarch = name.startsWith('site-packages/') && isWithin(path, base) && path.endsWith(`/${name}`);
    return path === listed || isNoarch || path === this.view.tree.realPath(listed);
  }
}
