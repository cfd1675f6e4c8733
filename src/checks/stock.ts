import { shortDigest } from '../content/metadata.js';
import { PUBLIC_TEST_KEYS } from '../content/secrets/public-test-keys.js';
import { RULES_BY_ID } from '../content/secrets/rules.js';
import type { Content, SecretHit } from '../model/entry.js';
import type { Item } from '../tree/view.js';
import type { Evidence } from './check.js';

const sourceOfPyc = (path: string): string =>
  path.replace(/__pycache__\/([^/.]+)\.[^/]*$/, '$1.py').replace(/\.py[co]$/, '.py');

const INSTALLED_PACKAGE =
  /^.*(\/node_modules\/(@[^/]+\/)?[^/]+|\/(site|dist)-packages\/[^/]+|\/lib\/python[\d.]+(?=\/(\w+\/)?test\/)|\/pkg\/mod\/.*?@[^/]+|\/registry\/src\/[^/]+\/[^/]+|\/gems\/[^/]+|\/go\/src\/(?=crypto|net|cmd)\w+)(?=\/)/s;
const TEST_DATA = /[/._-](_*tests?_*|testdata|fixtures?|spec|examples?|docs?)[/._-]|\.(md|rst)$/i;

/** The installed package in whose tests, examples or documentation a file is. */
export function packageOfTestData(path: string): string | undefined {
  const folder = INSTALLED_PACKAGE.exec(path)?.[0];
  return folder && TEST_DATA.test(path.slice(folder.length)) ? folder : undefined;
}

/** Tells the secrets that came with someone else's package from those of this image. It quiets nothing else. */
export class Stock {
  private manifests?: { installed: Set<string>; packed: Set<string> };
  private readonly withSecrets: Map<string, Item>;
  private readonly inBase: Set<string>;
  private readonly tracked: Set<string>;

  constructor(private readonly evidence: Evidence) {
    this.inBase = new Set(evidence.git.inBase);
    this.tracked = new Set(evidence.git.tracked);
    this.withSecrets = new Map(
      evidence.view.items.filter(({ content }) => content.secrets).map((item) => [item.path, item]),
    );
  }

  vouchesFor(item: Item, hit: SecretHit): boolean {
    if (PUBLIC_TEST_KEYS.has(hit.digest)) return true;
    const contents = [item.content, item.node.entry.content as Content];
    const { installed, packed } = this.digests();
    // Any wheel lists its own files, and a build may commit anything, so those two excuse no vendor's token.
    const lists = [installed, this.inBase, ...(RULES_BY_ID.get(hit.rule)?.generic ? [packed, this.tracked] : [])];
    const names = contents.flatMap(({ sha256, md5 = '', blobId }) => [shortDigest(sha256), shortDigest(md5), blobId]);
    if (lists.some((list) => names.some((name) => list.has(name)))) return true;
    // No manifest lists compiled Python, so it is judged by its source, where that has a secret of the same kind.
    const source = item.content.kind === 'pyc' ? this.withSecrets.get(sourceOfPyc(item.path)) : undefined;
    return (
      source?.content.kind !== 'pyc' &&
      source?.content.secrets?.some((each) => each.rule === hit.rule && this.vouchesFor(source, each)) === true
    );
  }

  private digests(): { installed: Set<string>; packed: Set<string> } {
    if (this.manifests) return this.manifests;
    this.manifests = { installed: new Set(), packed: new Set() };
    for (const { content, node } of this.evidence.view.items) {
      const list = content === node.entry.content ? this.manifests.installed : this.manifests.packed;
      for (const digest of content.metadata?.vouches ?? []) list.add(digest);
    }
    return this.manifests;
  }
}
