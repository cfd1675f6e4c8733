import { createHash, type Hash } from 'node:crypto';
import { LIMITS } from '../util/limits.js';
import { markedUtf16 } from '../util/text-file.js';
import { type ArchiveFormat, archiveFormatOf } from './archives/formats.js';
import { ExpansionBudget, visitMembers } from './archives/open.js';
import { Bytes } from './bytes.js';
import { type Coverage, graver } from './coverage.js';
import { elfIdentity } from './elf.js';
import { type Content, type ContentKind, holdsSecret, type Member, type Searches, type SecretHit } from './entry.js';
import { addMatch, type Finds, findsBesides, noFinds, withinLimits } from './finds.js';
import { readMetadata, shortDigest } from './metadata.js';
import { NeedleMatcher } from './needles.js';
import { hitOf, LONGEST_MATCH, SecretDetector } from './secrets/detector.js';
import { CREDENTIAL_FILE, passwordsInCredentialFile } from './secrets/named-values.js';
import { IN_CREDENTIAL_FILE } from './secrets/rules.js';

/** A file is searched in pieces of this size, which overlap. */
export const PIECE = 4 * 1024 * 1024;
const OVERLAP = 8 * LONGEST_MATCH;
/** Each piece is read into the same memory, since fresh memory takes longer to get than to fill. */
const PIECE_MEMORY = Buffer.allocUnsafe(PIECE + OVERLAP);
const PATCH_START = /^(diff --git |--- .*\r?\n\+\+\+ .*\r?\n@@ )/m;
const PYC_MAGIC = { python33: 3210, python37: 3392, lastOfPython3: 9999 };

function kindOf(head: Buffer): ContentKind {
  if (head.length === 0) return 'empty';
  const magic = head.toString('latin1', 0, 16);
  if (magic.startsWith('\x7fELF')) return 'elf';
  if (head.length > 16 && head.readUInt16BE(2) === 0x0d0a && head.readUInt32LE(4) <= 3) return 'pyc';
  if (/^(PACK\0\0\0|# v[23] git bundle\n)/.test(magic)) return 'git-pack';
  if (head.includes(0)) return 'binary';
  // The pattern is slow, and few files have either of its words.
  const mayBePatch = head.includes('--git ') || head.includes('@@ ');
  return mayBePatch && PATCH_START.test(head.toString('latin1')) ? 'patch' : 'text';
}

/** Python 3.7 put flags before the source's time and size, and with one of them a hash stands there (PEP 552). */
function sourceOfPyc(head: Buffer): Pick<Content, 'sourceSize' | 'sourceTime'> {
  const magic = head.length > 16 && head.readUInt16BE(2) === 0x0d0a ? head.readUInt16LE(0) : 0;
  const hasFlags = magic >= PYC_MAGIC.python37;
  if (magic < PYC_MAGIC.python33 || magic > PYC_MAGIC.lastOfPython3 || (hasFlags && head[4] !== 0)) return {};
  const at = hasFlags ? 8 : 4;
  return { sourceTime: head.readUInt32LE(at), sourceSize: head.readUInt32LE(at + 4) };
}

const hasSkip = ({ coverage, members = [] }: Content): boolean =>
  coverage !== 'read' || members.some((member) => hasSkip(member.content));

function hashOf(bytes: Bytes, hash: Hash): string {
  bytes.forEachChunk((chunk) => hash.update(chunk));
  return hash.digest('hex');
}

const blobHash = (algorithm: string, { size }: Bytes): Hash => createHash(algorithm).update(`blob ${size}\0`);

export const digestOf = (bytes: Bytes, name: 'sha256' | 'blobId'): string =>
  hashOf(bytes, name === 'sha256' ? createHash('sha256') : blobHash('sha1', bytes));

/** The work on a file that reads all its bytes. */
export interface Searched extends Pick<Content, 'sha256' | 'blobId'> {
  finds: Finds;
}

/** The one scanner. It turns bytes into facts, be they a file, a member of an archive, a git blob or an attestation. */
export class Scanner {
  private readonly detector: SecretDetector;

  constructor(
    private readonly searches: Searches,
    private readonly needles = new NeedleMatcher(searches.needleSets),
    private readonly findsSecrets = true,
  ) {
    this.detector = new SecretDetector(searches.values);
  }

  withoutSecrets(): Scanner {
    return new Scanner(this.searches, this.needles, false);
  }

  /** `searched` is for a file that several threads have worked on. */
  scan(path: string, bytes: Bytes, searched?: Searched): Promise<Content> {
    return this.scanWithin(path, bytes, 0, new ExpansionBudget(bytes.size), searched);
  }

  /** For a git blob that is compared by its id alone. SHA-256 is the slower digest. */
  scanWithoutSha256(bytes: Bytes): Promise<Content> {
    return this.scan('', bytes, {
      sha256: '',
      blobId: digestOf(bytes, 'blobId'),
      finds: this.search(bytes, 0, bytes.size),
    });
  }

  /** Searches the pieces that start in a range, whose start is that of a piece. */
  search(bytes: Bytes, start: number, end: number, withNeedles = true, onPiece?: (piece: Buffer) => void): Finds {
    const finds = noFinds();
    const isUtf16 = markedUtf16(bytes.read(0, 2)) !== undefined;
    for (let at = start; at < Math.min(end, bytes.size); at += PIECE) {
      const piece = bytes.readInto(PIECE_MEMORY, at);
      onPiece?.(piece.subarray(0, PIECE));
      // Windows tools save UTF-16, in which every other byte of a token is zero.
      const data = isUtf16 ? Buffer.from(piece.filter((byte) => byte !== 0)) : piece;
      const decoded = this.detector.decoder.decode(data);
      const isLast = at + piece.length === bytes.size;
      for (const { skip, start } of decoded) {
        const isCutByPiece = !isLast && start < PIECE;
        if (skip && (skip.why === 'limit' || isCutByPiece)) finds.coverage = graver(finds.coverage, skip);
      }
      for (const text of withNeedles ? [data, ...decoded.map((each) => each.text)] : [])
        this.needles.search(text, finds.needles);
      withinLimits(finds, () => {
        for (const match of this.findsSecrets ? this.detector.scan(data, true, decoded) : []) addMatch(finds, match);
      });
    }
    return finds;
  }

  secretsInName(name: string): SecretHit[] {
    return this.detector.scan(Buffer.from(name), true).map(hitOf);
  }

  private async scanWithin(
    path: string,
    source: Bytes,
    depth: number,
    budget: ExpansionBudget,
    searched?: Searched,
  ): Promise<Content> {
    const bytes = source.size <= PIECE ? Bytes.of(source.read()) : source;
    const head = bytes.read(0, 4096);
    const format = archiveFormatOf(bytes);
    const kind = format && !format.isAppended ? 'archive' : kindOf(head);
    const content: Content = { kind, sha256: '', blobId: '', coverage: 'read' };
    if (format) Object.assign(content, await this.scanMembers(bytes, format, depth, budget));

    // A tar or an `ar` that was read has nothing but headers beside its members.
    const isOnlyMembers = content.coverage === 'read' && ['tar', 'ar'].includes(format?.name ?? '');
    const { finds, sha256, blobId } = searched ?? this.hashAndSearch(bytes, !isOnlyMembers);
    if (isOnlyMembers) finds.needles.clear();
    content.sha256 = sha256;
    content.blobId = blobId;
    content.coverage = graver(content.coverage, finds.coverage);
    if (kind === 'text' && CREDENTIAL_FILE.test(path)) withinLimits(content, () => this.findPasswords(bytes, finds));
    Object.assign(content, findsBesides(content.members ?? [], finds));

    if (holdsSecret(content) || hasSkip(content)) content.md5 = hashOf(bytes, createHash('md5'));
    if (format?.name === 'gzip' && holdsSecret(content))
      content.integrity = ['sha512', 'sha1'].map((algorithm) => shortDigest(hashOf(bytes, createHash(algorithm))));
    if (kind === 'binary') content.longBlobId = shortDigest(hashOf(bytes, blobHash('sha256', bytes)));
    if (kind === 'elf') content.elf = elfIdentity(bytes);
    if (kind === 'pyc' || path.endsWith('.pyc')) Object.assign(content, sourceOfPyc(head));
    if (kind === 'text' || kind === 'patch') withinLimits(content, () => this.addMetadata(content, path, bytes));
    return content;
  }

  private async scanMembers(
    bytes: Bytes,
    format: ArchiveFormat,
    depth: number,
    budget: ExpansionBudget,
  ): Promise<{ members: Member[]; coverage: Coverage }> {
    const members: Member[] = [];
    if (depth >= LIMITS.archiveDepth && format.read)
      return { members, coverage: { why: 'limit', detail: `archives are nested more than ${depth} deep` } };
    const coverage = await visitMembers(bytes, format, budget, async (path, inner) => {
      const within = path === '' || format.isWrapper ? archiveFormatOf(inner) : undefined;
      // A compressed tar is one level, not two.
      const isSameLevel = format.isWrapper ? !within?.isWrapper : within?.name === 'tar';
      const content = await this.scanWithin(path, inner, isSameLevel ? depth : depth + 1, budget);
      // A secret in a member's name is reported for the archive, in whose raw bytes it stands.
      members.push({ path: this.secretsInName(path).length > 0 ? '[redacted]' : path, size: inner.size, content });
    });
    return { members, coverage };
  }

  /** In one pass over the bytes. */
  private hashAndSearch(bytes: Bytes, withNeedles: boolean): Searched {
    const [sha256, blobId] = [createHash('sha256'), blobHash('sha1', bytes)];
    const finds = this.search(bytes, 0, bytes.size, withNeedles, (piece) => {
      sha256.update(piece);
      blobId.update(piece);
    });
    return { sha256: sha256.digest('hex'), blobId: blobId.digest('hex'), finds };
  }

  private findPasswords(bytes: Bytes, finds: Finds): void {
    const matched = [...finds.secrets.keys()];
    for (let at = 0; at < bytes.size; at += PIECE) {
      for (const value of passwordsInCredentialFile(bytes.read(at, PIECE + OVERLAP).toString())) {
        const isMatched = matched.some((each) => each.includes(value) || value.includes(each));
        if (!isMatched) addMatch(finds, { rule: IN_CREDENTIAL_FILE.id, value, encodings: [], start: 0, end: 0 });
      }
    }
  }

  /** Metadata quotes its file, so none is kept that would quote a secret. */
  private addMetadata(content: Content, path: string, bytes: Bytes): void {
    const metadata = readMetadata(path, bytes);
    if (metadata && !(holdsSecret(content) && this.secretsInName(JSON.stringify(metadata)).length > 0))
      content.metadata = metadata;
  }
}
