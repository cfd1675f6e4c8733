import { sourceOfPyc } from '../../filesystem/file-roles.js';
import { Manifests } from '../../filesystem/manifests.js';
import type { ImageFile, View } from '../../filesystem/view.js';
import type { Content, SecretHit } from '../../model/entry.js';
import type { GitFacts } from '../../model/inspection.js';
import { PUBLIC_TEST_KEYS } from '../../secrets/public-test-keys.js';
import { RULES_BY_ID } from '../../secrets/rules.js';
import { NpmTarballs } from './npm-tarballs.js';

/** Up to the top of someone else's package, be it installed or packed in a cache. */
const PACKAGE_FOLDERS = [
  /[/!]node_modules\/(@[^/]+\/)?[^/]+/,
  /\/(_cacache\/content-v2\/[\w/]+|\.yarn-tarball\.tgz)![^/]+/,
  /\/(site|dist)-packages\/[^/]+/,
  /\/lib\/python[\d.]+(?=\/(\w+\/)?test\/)/,
  /\/pkg\/mod\/.*?@[^/]+/,
  /\/registry\/(src|cache)\/[^/]+\/[^/]+/,
  /\/gems\/[^/]+/,
  /\/go\/src\/(?=crypto|net|cmd)\w+/,
];
const INSTALLED_PACKAGE = new RegExp(`^.*(${PACKAGE_FOLDERS.map(({ source }) => source).join('|')})(?=/)`, 's');
const TEST_DATA = /[/._-](_*tests?_*|testdata|fixtures?|spec|examples?|docs?)[/._-]|\.(md|rst)$/i;

/** The package in whose tests, examples or documentation a file is. */
function packageOfTestData(path: string): string | undefined {
  const folder = INSTALLED_PACKAGE.exec(path)?.[0];
  return folder && TEST_DATA.test(path.slice(folder.length)) ? folder : undefined;
}

/** Why a secret is none of this image's. With a `manifest`, the report lists it as allowed. */
export interface Excuse {
  manifest?: string;
}

/** Tells the secrets that came with someone else's package from those of this image. It quiets nothing else. */
export class Excuses {
  private readonly manifests: Manifests;
  private readonly tarballs: NpmTarballs;
  private readonly withSecrets: Map<string, ImageFile>;
  private readonly inBase: Set<string>;
  private readonly tracked: Set<string>;

  constructor(view: View, git: GitFacts) {
    const items = view.marked.filter(({ content }) => content.secrets);
    this.inBase = new Set(git.inBase);
    this.tracked = new Set(git.tracked);
    this.withSecrets = new Map(items.map((item) => [item.path, item]));
    this.manifests = new Manifests(view, items);
    this.tarballs = new NpmTarballs(view, items);
  }

  /** The folder of the package whose test data a file is. A key weighs the same in a cache as installed. */
  packageOfTestData(item: ImageFile): string | undefined {
    return packageOfTestData(this.tarballs.pathOf(item));
  }

  excuseFor(item: ImageFile, hit: SecretHit): Excuse | undefined {
    // Any wheel lists its own files, and a build may commit anything, so those two excuse no vendor's token.
    const isGeneric = RULES_BY_ID.get(hit.rule)?.generic;
    const blobIds = [item.content, item.node.entry.content as Content].map(({ blobId }) => blobId);
    const isInGit = blobIds.some((id) => this.inBase.has(id) || (isGeneric && this.tracked.has(id)));
    if (PUBLIC_TEST_KEYS.has(hit.digest) || isInGit) return {};
    const manifest =
      this.manifests.installedBy(item) ??
      this.tarballs.listingOf(item) ??
      (isGeneric ? this.manifests.packedBy(item) : undefined);
    if (manifest) return { manifest };
    // No manifest lists compiled Python, so it is judged by its source, where that has a secret of the same kind.
    const source = item.content.kind === 'pyc' ? this.withSecrets.get(sourceOfPyc(item.path)) : undefined;
    const alike =
      source?.content.kind === 'pyc' ? [] : (source?.content.secrets ?? []).filter(({ rule }) => rule === hit.rule);
    return source && alike.map((each) => this.excuseFor(source, each)).find(Boolean);
  }
}
