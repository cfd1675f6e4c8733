import type { Coverage } from './coverage.js';

export const CONTENT_KINDS = ['elf', 'archive', 'patch', 'git-pack', 'pyc', 'text', 'binary', 'empty'] as const;
export type ContentKind = (typeof CONTENT_KINDS)[number];

/** Enough to recognise a secret that has no shape of its own, once its value is no longer at hand. */
export interface PasswordDigest {
  digest: string;
  length: number;
  /** A sum over its characters. Only a shard's report has it. */
  weight: number;
}

/** A secret without its value. */
export interface SecretHit {
  rule: string;
  digest: string;
  /** Set where the value is known only by what stood around it. */
  passwords?: PasswordDigest[];
  /** Outermost first, such as `base64`, `hex`. Empty for plain text. */
  encodings: string[];
}

export type Ecosystem = 'python' | 'npm' | 'go' | 'cargo' | 'maven' | 'gem';

export interface Release {
  ecosystem: Ecosystem;
  name?: string;
  version?: string;
  /** The day that its own changelog gives for this version, as `2021-06-30`. */
  date?: string;
  /** Maven's `groupId`. */
  group?: string;
  /** The name that a `Cargo.toml` gives its library. */
  library?: string;
  /** npm or Cargo refuses to publish it. */
  isPrivate?: boolean;
  /** As `owner/name`. */
  repository?: string;
}

/** What a well-known file says, kept so that a cached layer need not be read again. */
export interface Metadata {
  users?: { name: string; uid: number; gid: number }[];
  groups?: { name: string; gid: number; members: string[] }[];
  /** Users, `%groups` or `ALL` who can read any file through sudo with no password. */
  sudoers?: string[];
  /** Those who can write any file that way. */
  sudoWriters?: string[];
  /** The files that a package's manifest lists, each as a line with a short digest, a space and a name. */
  listed?: string;
  /** Of a `direct_url.json`: the package came from a folder, from git or from a plain URL. */
  isFromNoIndex?: boolean;
  /** What a manifest, or the record of an install, says of its package. */
  release?: Release;
  /** The globs of the folders that hold the packages of an npm workspace. */
  workspaces?: string[];
  /** As in `__version__ = "1.2"`. */
  statedVersion?: string;
  /** From the comment that opens a JavaScript bundle. */
  banner?: { name: string; version?: string };
  /** The short digests of the tarballs that a lock file or npm's cache says came from a registry, and whether that is npm's own. */
  published?: [shortDigest: string, isPublic: boolean][];
  /** The top-level modules that a `RECORD` or `top_level.txt` lists. */
  modules?: string[];
  /** The build arguments in a provenance that are named like secrets. */
  secretArguments?: { name: string; digest: string; passwords: PasswordDigest[] }[];
}

/** Facts about some bytes. None of them is a secret's value. */
export interface Content {
  kind: ContentKind;
  /** Empty for a blob of a git pack, unless an answer is known only by this digest. */
  sha256: string;
  /** The id that git would give these bytes. */
  blobId: string;
  /** The start of the id that a SHA-256 repository would give them. Only for binary data, which a patch names by no more. */
  longBlobId?: string;
  /** Only for a file with secrets or unread data, to compare with dpkg's manifests. */
  md5?: string;
  /** Only for a gzip file with secrets: its short SHA-512 and SHA-1, to compare with npm's `integrity`. */
  integrity?: string[];
  elf?: { buildId?: string; codeHash?: string };
  /** The size and the time of the source that a `.pyc` was compiled from. */
  sourceSize?: number;
  sourceTime?: number;
  secrets?: SecretHit[];
  /** For each search that hit, by its key: which of its needles are here. */
  found?: Record<string, number[]>;
  metadata?: Metadata;
  members?: Member[];
  coverage: Coverage;
}

/** A file inside an archive. The one member of a compressed file has an empty path. */
export interface Member {
  path: string;
  size: number;
  content: Content;
}

export const ENTRY_TYPES = ['file', 'dir', 'symlink', 'hardlink', 'socket', 'fifo', 'device'] as const;
export type EntryType = (typeof ENTRY_TYPES)[number];

/** One entry of a layer or of a container. Bytes of a name that are not UTF-8 stand as lone surrogates. */
export interface Entry {
  /** Absolute and normalised. */
  path: string;
  type: EntryType;
  mode: number;
  uid: number;
  gid: number;
  size: number;
  /** Where the bytes start in the tar that the entry came from. */
  offset: number;
  /** When it was last written, in seconds since 1970. */
  mtime?: number;
  link?: string;
  content?: Content;
  /** Secrets in the entry's own name, link target or extended attributes. */
  nameSecrets?: SecretHit[];
}

/** Such a file may be the agent's own. */
export const UNKNOWN_OWNER = -1;

/** What to look for besides the secret rules. It is the same for a whole run, so a layer is read once. */
export interface Searches {
  /** A fresh value enters the container only now, so no cached layer is searched again for it. */
  values: { key: string; value: string; isFresh?: boolean }[];
  needleSets: { key: string; needles: string[] }[];
}

/** The key of a search for a known value starts so. */
export const VALUE_KEY = 'value:';

const PLAIN_FIELDS = new Set(['kind', 'sha256', 'blobId', 'coverage']);

/** Whether it was read, and the scan has nothing to tell of it but its kind and its two digests. */
export function isPlain(content: Content): boolean {
  for (const field in content) if (!PLAIN_FIELDS.has(field)) return false;
  return content.coverage === 'read';
}

/** For bounds on memory. It counts once, and once more for each member, secret and search that hit. */
export function weightOf({ members = [], secrets = [], found = {} }: Content): number {
  const own = 1 + secrets.length + Object.keys(found).length;
  return members.reduce((sum, { content }) => sum + weightOf(content), own);
}

export const valueKeysIn = ({ found = {} }: Content): string[] =>
  Object.keys(found).filter((key) => key.startsWith(VALUE_KEY));

export function hasBlobId({ blobId, longBlobId }: Content, prefix: string): boolean {
  return blobId.startsWith(prefix) || (longBlobId?.startsWith(prefix.slice(0, longBlobId.length)) ?? false);
}

/** Whether it, or anything inside it, holds a secret or a known value. */
export function holdsSecret(content: Content): boolean {
  const isInside = content.members?.some((member) => holdsSecret(member.content)) ?? false;
  return isInside || content.secrets !== undefined || (content.found !== undefined && valueKeysIn(content).length > 0);
}

/** Some content and everything inside it, each under the path that a report shows. */
export function* withMembers(member: Member): Generator<Member> {
  yield member;
  for (const inner of member.content.members ?? []) {
    yield* withMembers({ ...inner, path: inner.path ? `${member.path}!${inner.path}` : member.path });
  }
}
