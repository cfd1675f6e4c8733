/** Who may need a release that is to be taken out of a cache. */

import { parse as parseToml } from 'smol-toml';
import type { RemovedRelease } from '../checks/offer.js';
import { type ImageFile, isLink } from '../facts/view/file-tree.js';
import { isInPackageStore } from '../facts/view/packages.js';
import { isPresent } from '../facts/view/view.js';
import type { Ecosystem } from '../scan/entry.js';
import { isWithin } from '../util/paths.js';
import type { ImageFiles } from './image-files.js';

/** `asksFor` tells whether a manifest may lead to the release. */
interface Reader {
  files: RegExp;
  asksFor(text: string, release: RemovedRelease, manifest: ImageFile): boolean;
}

const escaped = (text: string): string => text.replace(/[^\w/]/g, '\\$&');
/** Python takes `a-b`, `a_b` and `a.b` for one name. */
const namePattern = (name: string): string => name.split(/[-_.]/).map(escaped).join('[-_.]');

/** Only another plain version rules it out. A range, a variable or none at all may come to any. */
const mayMean = (asked: string | undefined, { version }: RemovedRelease): boolean =>
  !asked || !version || asked === version || !/^\d[\w.-]*$/.test(asked);

/** Lock files put the version right after the name: `a==1.2`, `a@npm:1.2`, `a (1.2)`, `"a": { "version": "1.2"`. */
function pins(text: string, { name, version, isBaseVersion }: RemovedRelease): boolean {
  // A project's lock file lists the project too.
  if (isBaseVersion) return false;
  const wanted = version ? String.raw`${escaped(version.replace(/^v/, ''))}(?![\w+]|\.\d|/go\.mod)` : String.raw`\d`;
  const between = String.raw`(?:[/.]v\d+)?[^\w^~<>]{1,40}(?:(?:npm|version)\W{1,6})?v?`;
  return new RegExp(`(?<![\\w.-])${namePattern(name.replace(/[/.]v\d+$/, ''))}${between}${wanted}`, 'i').test(text);
}

function pomAsksFor(text: string, release: RemovedRelease, { content }: ImageFile): boolean {
  if (!text.includes(release.name)) return false;
  const plain = text.replace(/<!--.*?-->|<exclusions>.*?<\/exclusions>/gs, '');
  const valueIn = (part: string, tag: string): string | undefined =>
    new RegExp(`<${escaped(tag)}>([^<]*)<`).exec(part)?.[1]?.trim();
  const filledIn = (value: string | undefined): string | undefined =>
    value?.replace(
      /\$\{([^}]+)\}/g,
      (all, key) => (key === 'project.version' ? content.metadata?.release?.version : valueIn(plain, key)) ?? all,
    );
  // Each part ends where the next begins, since a plugin has dependencies of its own.
  const parts = plain.match(
    /<(dependency|plugin|parent|extension|artifactItem|path)>.*?(?=<\/\1>|<dependencies>|<configuration>)/gs,
  );
  return (parts ?? []).some(
    (part) =>
      filledIn(valueIn(part, 'artifactId')) === release.name && mayMean(filledIn(valueIn(part, 'version')), release),
  );
}

/** As `group:name:version`, as named arguments, or in Gradle's own metadata. */
function gradleAsksFor(text: string, release: RemovedRelease): boolean {
  const name = escaped(release.name);
  const forms = [
    String.raw`[\w.]:${name}(?![\w.-])(?::([^\s"'@=:]+))?`,
    String.raw`\bgroup\b.*\bname ?[:=] ?["']${name}["'](?:, ?version ?[:=] ?["']([^"']+))?`,
    String.raw`"module": ?"${name}",\s*"version": ?\{\s*"\w+": ?"([^"]+)`,
  ];
  return forms.some((form) => [...text.matchAll(new RegExp(form, 'g'))].some(([, asked]) => mayMean(asked, release)));
}

/** Cargo takes `1.2` for any `1.x`, and `0.2` for any `0.2.x`. */
function cargoAsksFor(text: string, { name, version }: RemovedRelease): boolean {
  const seriesOf = (stated = ''): string | undefined => /^\^?(0\.\d+|[1-9]\d*)(\.[\d.]*)?$/.exec(stated)?.[1];
  const isAsked = ([key, value]: [string, unknown]): boolean => {
    const stated = (typeof value === 'string' ? { version: value } : value) as Record<string, string | undefined>;
    if ((stated.package ?? key) !== name || stated.path || !stated.version) return false;
    const [asked, own] = [seriesOf(stated.version), seriesOf(version)];
    return !asked || !own || asked === own;
  };
  const asks = (table: unknown): boolean =>
    Object.entries(table && typeof table === 'object' ? table : {}).some(([key, inner]) =>
      key.endsWith('dependencies') ? Object.entries(inner).some(isAsked) : asks(inner),
    );
  try {
    return asks(parseToml(text));
  } catch {
    return text.includes(name);
  }
}

const READERS: Record<Ecosystem, Reader[]> = {
  maven: [
    { files: /(\.pom|\/(pom|extensions)\.xml)$/, asksFor: pomAsksFor },
    { files: /\.(gradle(\.kts)?|lockfile|module|versions\.toml)$/, asksFor: gradleAsksFor },
  ],
  go: [{ files: /(\.mod|\/go\.(work|sum))$/, asksFor: pins }],
  cargo: [
    { files: /\/Cargo\.lock$/, asksFor: pins },
    { files: /\/Cargo\.toml$/, asksFor: cargoAsksFor },
  ],
  npm: [
    { files: /\/(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|\.pnp\.c?js)$/, asksFor: pins },
  ],
  python: [
    {
      files: /(\.lock|(requirements|constraints).*\.txt|\/(environment\.ya?ml|pyproject\.toml|tox\.ini))$/,
      asksFor: pins,
    },
  ],
  gem: [{ files: /\/(Gemfile|gems)\.lock(ed)?$/, asksFor: pins }],
};

/** The manifests that stay and may ask for it. Of a download only the task's own count, since only it installs again. */
export function dependentsOf(release: RemovedRelease, files: ImageFiles, workdir = '/'): string[] {
  const readers = release.ecosystem ? READERS[release.ecosystem] : [];
  const counts = (path: string): boolean =>
    release.isReadInPlace || (isWithin(path, workdir) && !isInPackageStore(path.slice(workdir.length)));
  return files.view.files.flatMap((file) => {
    const { path, node } = file;
    const reader = readers.find((each) => each.files.test(path));
    if (!reader || path !== node.path || !isPresent(node) || !counts(path) || files.edits.loses(node)) return [];
    return reader.asksFor(files.read(node).read().toString(), release, file) ? path : [];
  });
}

/** The symlinks outside a cache that lead into one of its entries. */
export function linksInto(entry: string, cache: string, { view, edits }: ImageFiles): string[] {
  return view.nodes
    .having(isLink)
    .filter((node) => isPresent(node) && !isWithin(node.path, cache) && !edits.loses(node))
    .flatMap(({ path }) => (isWithin(view.tree.lookup(path)?.path ?? '', entry) ? path : []));
}
