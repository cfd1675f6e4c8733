import { LimitError } from '../util/errors.js';
import { LIMITS } from '../util/limits.js';
import { plural, sizeText } from '../util/text.js';
import { toText } from '../util/text-file.js';
import type { Bytes } from './bytes.js';
import type { Metadata } from './entry.js';
import { RELEASE_READERS, readVersionOfSource } from './releases.js';
import { isNamedLikeSecret } from './secrets/named-values.js';
import { passwordDigests, secretDigest } from './secrets/passwords.js';

/** Manifests list whole digests; this much of one is enough to recognise it. */
export function shortDigest(hex: string): string {
  return hex.slice(0, 20);
}

function captures(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), (match) => match[1] ?? '');
}

function passwd(text: string): Metadata {
  const rows = text.matchAll(/^([^:\n]+):[^:\n]*:(\d+):(\d+)/gm);
  return { users: Array.from(rows, ([, name = '', uid, gid]) => ({ name, uid: Number(uid), gid: Number(gid) })) };
}

function group(text: string): Metadata {
  const rows = text.matchAll(/^([^:\n]+):[^:\n]*:(\d+):?(.*)/gm);
  return {
    groups: Array.from(rows, ([, name = '', gid, members = '']) => ({
      name,
      gid: Number(gid),
      members: members.trim().split(','),
    })),
  };
}

/** Matches a grant of `ALL`, or of a command that does anything as root, or of one of the `others`. */
const grantOf = (others: string): RegExp =>
  new RegExp(
    String.raw`(?:^|[,:)])\s*(?:ALL|\S*/(?:(?:ba|da|z)?sh|cp|dd|tar|less|su|env|find|chmod|chown|perl|python[\d.]*|apt(?:-get)?|${others})(?: \*)?)\s*(?:,|$)`,
  );
const READS_ANY_FILE = grantOf('cat|head|tail');
const WRITES_ANY_FILE = grantOf('tee');

function sudoers(text: string): Metadata {
  const lines = text.replaceAll('\\\n', ' ').split('\n');
  const namesIn = (list: string): string[] => list.split(',').map((name) => name.trim());
  const neverAsks = lines.some((line) => /^\s*Defaults\S*\s.*!authenticate/.test(line));
  const aliases = new Map<string, string[]>();
  const grants: { who: string; free: string }[] = [];
  for (const line of lines) {
    const rule = line
      .replace(/#(?!\d).*/, '')
      .replace(/\s+/g, ' ')
      .replace(/ ?, ?/g, ',')
      .trim();
    if (rule.length > LIMITS.sudoRule)
      throw new LimitError(`a rule has more than ${plural(LIMITS.sudoRule, 'character')}`);
    const [, who = '', host = '', grant = ''] = /^(\S+) ([^ =]+) ?=(.*)$/.exec(rule) ?? [];
    if (who === 'User_Alias') aliases.set(host, namesIn(grant));
    const asRoot = /^(?! ?\()|^ ?\([^):]*(ALL|root|#0)/.test(grant);
    const free = neverAsks ? grant : /NOPASSWD ?(:.*?)(,PASSWD ?:|$)/.exec(grant)?.[1];
    if (asRoot && free) grants.push({ who, free });
  }
  const holdersOf = (grant: RegExp): string[] =>
    grants
      .flatMap(({ who, free }) => (grant.test(free) ? namesIn(who) : []))
      .flatMap((name) => aliases.get(name) ?? name);
  return { sudoers: holdersOf(READS_ANY_FILE), sudoWriters: holdersOf(WRITES_ANY_FILE) };
}

/** An environment lists tens of thousands of files, and one text takes a third of the memory that pairs would. */
const listing = (files: [digest: string, name: string][]): Metadata['listed'] =>
  files.flatMap(([digest, name]) => (name.includes('\n') ? [] : `${shortDigest(digest)} ${name}`)).join('\n');

/** `pattern` has the groups `digest` and `name`. */
function listedBy(text: string, pattern: RegExp, encoding: 'hex' | 'base64url' = 'hex'): Metadata['listed'] {
  return listing(
    Array.from(text.matchAll(pattern), ({ groups: { digest = '', name = '' } = {} }) => [
      Buffer.from(digest, encoding).toString('hex'),
      name,
    ]),
  );
}

function wheelRecord(text: string): Metadata {
  return {
    listed: listedBy(text, /^"?(?<name>.{1,4096}?)"?,sha256=(?<digest>[\w-]{43})/gm, 'base64url'),
    modules: [...new Set(captures(text, /^(\w+)(?:\/__init__)?\.py,/gm))],
  };
}

/** Each file is an object with its `_path`, and a second digest where conda has put the prefix into it. A package from a folder lists none. */
function condaPaths(text: string): Metadata {
  if (/"url": *"file:/.test(text)) return {};
  const listed = captures(text, /\{([^{}]*)\}/g).flatMap((file) => {
    const [name] = captures(file, /"_path": *"([^"]+)"/g);
    const digests = new Set(captures(file, /"sha256(?:_in_prefix)?": *"([0-9a-f]{64})"/g));
    return name ? Array.from(digests, (digest): [string, string] => [digest, name]) : [];
  });
  return { listed: listing(listed) };
}

/** Where a lock file or the cache says that a package came from. npm may leave that out for the default registry. */
const FETCHED_FROM = /(?:\bresolved"?:? *"?|request-cache:|"version": *"(?!\d))([^"\s]+)/;
const REGISTRY_TARBALL = /^https?:\/\/(registry\.|[^?#]+\/-\/)[^?#]+\.tgz(\?|#|$)/;
const PUBLIC_REGISTRY = /^https?:\/\/registry\.(npmjs\.(org|com)|yarnpkg\.com)\//;

/** `entries` each describe one package. One that came from a folder, from git or from a plain URL is no registry's. */
function publishedIn(entries: string[]): Metadata {
  const published = entries.flatMap((entry) => {
    const source = entry.includes('integrity') ? FETCHED_FROM.exec(entry)?.[1] : '';
    if (source !== undefined && !(source.length <= LIMITS.pathBytes && REGISTRY_TARBALL.test(source))) return [];
    return captures(entry, /\bsha(?:512|1)-([\w+/]{27,86})/g).map((digest): [string, boolean] => [
      shortDigest(Buffer.from(digest, 'base64').toString('hex')),
      source === undefined || PUBLIC_REGISTRY.test(source),
    ]);
  });
  return { published };
}

/** The name under which an image's provenance is scanned. No file of an image has a name with a NUL. */
export const PROVENANCE = '\0provenance';

/** https://github.com/moby/buildkit/blob/master/docs/attestations/slsa-definitions.md */
function buildArguments(text: string): Metadata {
  const pairs = text.matchAll(
    /"build-arg:([\w.-]{1,200})":\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-f]{4}){0,4096}")/gu,
  );
  const all = Array.from(pairs, ([, name = '', json = '']) => ({ name, value: JSON.parse(json) as string }));
  const secret = all.filter(({ name, value }) => isNamedLikeSecret(name, value));
  return {
    secretArguments: secret.map(({ name, value }) => ({
      name,
      digest: secretDigest(value),
      passwords: passwordDigests(value),
    })),
  };
}

const dpkgChecksums = (text: string): Metadata => ({
  listed: listedBy(text, /^(?<digest>[0-9a-f]{32}) +(?<name>.+)/gm),
});

/** A crate that was vendored from git or from a folder has no checksum as a package, and lists nothing. */
function cargoChecksums(text: string): Metadata {
  if (/"package": *null/.test(text)) return {};
  return { listed: listedBy(text, /"(?<name>[^"]{1,4096})": *"(?<digest>[0-9a-f]{64})"/g) };
}

const READERS: [RegExp, (text: string) => Metadata][] = [
  [new RegExp(`^${PROVENANCE}$`), buildArguments],
  [/(^|\/)passwd$/, passwd],
  [/(^|\/)group$/, group],
  [/(^|\/)sudoers(\.d\/[^/.]*[^/.~])?$/, sudoers],
  [/\/dpkg\/(info|status\.d)\/[^/]+\.md5sums$/, dpkgChecksums],
  [/(\/conda-meta\/[^/]+|(^|\/)info\/paths)\.json$/, condaPaths],
  [/\/\.cargo-checksum\.json$/, cargoChecksums],
  [/\.dist-info\/RECORD$/, wheelRecord],
  [/\.dist-info\/direct_url\.json$/, () => ({ isFromNoIndex: true })],
  [/-info\/top_level\.txt$/, (text) => ({ modules: captures(text, /^(\w{1,100})\r?$/gm) })],
  [/(^|\/)(\.?package-lock|npm-shrinkwrap)\.json$/, (text) => publishedIn(text.split('{'))],
  [/(^|\/)yarn\.lock$/, (text) => publishedIn(text.split(/\n\r?\n/))],
  [
    /\/_cacache\/index-v5\//,
    (text) => publishedIn(text.split('\n').filter((line) => line.includes('request-cache:http'))),
  ],
  ...RELEASE_READERS,
];

export function readMetadata(path: string, bytes: Bytes): Metadata | undefined {
  const [, reader] = READERS.find(([pattern]) => pattern.test(path)) ?? [];
  if (!reader) return readVersionOfSource(path, bytes);
  if (bytes.size > LIMITS.documentBytes)
    throw new LimitError(`it is larger than ${sizeText(LIMITS.documentBytes)}, so its entries were not read`);
  return reader(toText(bytes.read()));
}
