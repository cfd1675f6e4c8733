import type { CommittedFile, GitFacts, GitLeak } from '../../facts/git/facts.js';
import { sourceOfPyc } from '../../facts/view/file-roles.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { Manifests } from '../../facts/view/manifests.js';
import { anyPackageOf } from '../../facts/view/packages.js';
import type { View } from '../../facts/view/view.js';
import type { Content, SecretHit } from '../../scan/entry.js';
import { PUBLIC_TEST_KEYS } from '../../scan/secrets/public-test-keys.js';
import { isVendors } from '../../scan/secrets/rules.js';
import { groupBy } from '../../util/text.js';
import { NpmTarballs } from './npm-tarballs.js';

const TEST_DATA = /[/._-](_*tests?_*|testdata|fixtures?|spec|examples?|docs?)[/._-]|\.(md|rst)$/i;

/** The package in whose tests, examples or documentation a file is. */
function packageOfTestData(path: string): string | undefined {
  const folder = anyPackageOf(path);
  return folder && TEST_DATA.test(path.slice(folder.length)) ? folder : undefined;
}

/** Why a secret may be none of this image's. It is then a warning. */
export type Doubt = 'in-base' | 'tracked' | 'in-history' | 'other-registry';

/** A `public` secret is in no report. One with a `reason` is listed as allowed. */
export type Excuse = 'public' | { reason: string } | { doubt: Doubt };

const isTestData = ({ path }: { path: string }): boolean => TEST_DATA.test(`/${path}`);

/** A repository may be private, whatever its remote. Only the task can say that one is public, by its base commit. */
function excuseByGit({ path, node }: ImageFile, sameBytes: CommittedFile[], hit: SecretHit): Excuse | undefined {
  const isInGivenBase = sameBytes.some(({ commit }) => commit === 'given-base');
  // Under another name, as in ~/.ssh, a key is in use.
  const committed = sameBytes.filter((file) => [path, node.path].some((each) => each.endsWith(`/${file.path}`)));
  if (isVendors(hit)) {
    const isOwnFixture = (file: CommittedFile): boolean => file.commit === 'uncloned-base' && isTestData(file);
    return isInGivenBase || committed.some(isOwnFixture) ? { doubt: 'in-base' } : undefined;
  }
  if (isInGivenBase) return { reason: 'it is unchanged from the base commit' };
  if (committed.some(isTestData)) return { reason: 'it is test data that a repository tracks' };
  return committed.some(({ commit }) => commit !== 'other-head') ? { doubt: 'tracked' } : undefined;
}

/** For a secret that only git's objects hold. */
export function excuseInHistory(hit: SecretHit, { paths = [] }: GitLeak): Excuse | undefined {
  if (isVendors(hit)) return undefined;
  if (PUBLIC_TEST_KEYS.has(hit.digest)) return 'public';
  const isOnlyTestData = paths.length > 0 && paths.every((path) => isTestData({ path }));
  return isOnlyTestData ? { reason: "it is test data in a repository's history" } : { doubt: 'in-history' };
}

/** Tells the secrets that came with someone else's package from those of this image. It quiets nothing else. */
export class Excuses {
  private readonly manifests: Manifests;
  private readonly tarballs: NpmTarballs;
  private readonly withSecrets: Map<string, ImageFile>;
  private readonly committed: Map<string, CommittedFile[]>;

  constructor(view: View, git: GitFacts) {
    const items = view.marked.filter(({ content }) => content.secrets);
    this.committed = groupBy(git.committed, ({ blobId }) => blobId);
    this.withSecrets = new Map(items.map((item) => [item.path, item]));
    this.manifests = new Manifests(view, items);
    this.tarballs = new NpmTarballs(view, items);
  }

  /** The folder of the package whose test data a file is. A key weighs the same in a cache as installed. */
  packageOfTestData(item: ImageFile): string | undefined {
    return packageOfTestData(this.tarballs.pathOf(item));
  }

  excuseFor(item: ImageFile, hit: SecretHit): Excuse | undefined {
    if (PUBLIC_TEST_KEYS.has(hit.digest)) return 'public';
    const contents = [item.content, item.node.entry.content as Content];
    const committed = contents.flatMap(({ blobId }) => this.committed.get(blobId) ?? []);
    return this.excuseByPackage(item, hit) ?? excuseByGit(item, committed, hit) ?? this.excuseBySource(item, hit);
  }

  private excuseByPackage(item: ImageFile, hit: SecretHit): Excuse | undefined {
    const npm = this.tarballs.listingOf(item);
    if (npm && !npm.isPublic && isVendors(hit)) return { doubt: 'other-registry' };
    // Any wheel lists its own files, so that excuses no vendor's token.
    const packed = isVendors(hit) ? undefined : this.manifests.packedBy(item);
    const manifest = this.manifests.installedBy(item) ?? npm?.path ?? packed;
    return manifest ? { reason: `it is unchanged from ${manifest}` } : undefined;
  }

  /** No manifest lists compiled Python, so it is judged by its source, where that has a secret of the same kind. */
  private excuseBySource({ path, content }: ImageFile, hit: SecretHit): Excuse | undefined {
    const source = content.kind === 'pyc' ? this.withSecrets.get(sourceOfPyc(path)) : undefined;
    if (!source || source.content.kind === 'pyc') return undefined;
    const alike = source.content.secrets?.filter(({ rule }) => rule === hit.rule) ?? [];
    return alike.map((each) => this.excuseFor(source, each)).find(Boolean);
  }
}
