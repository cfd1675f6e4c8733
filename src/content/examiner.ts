import { createHash } from 'node:crypto';
import {
  type Content,
  type ContentKind,
  type Member,
  type Question,
  type SecretHit,
  withMembers,
} from '../model/entry.js';
import { LimitError } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { uniqueBy } from '../model/text.js';
import { type ArchiveFormat, archiveFormatOf, ExpansionBudget, visitMembers } from './archives/open.js';
import { Bytes } from './bytes.js';
import { elfIdentity } from './elf.js';
import { readMetadata } from './metadata.js';
import { NeedleMatcher } from './needles.js';
import { CREDENTIAL_FILE, passwordsInCredentialFile } from './secrets/named-values.js';
import { IN_CREDENTIAL_FILE, RULES_BY_ID } from './secrets/rules.js';
import { hitOf, LONGEST_MATCH, type SecretMatch, SecretScanner } from './secrets/scanner.js';

const PIECE = 4 * 1024 * 1024;
const OVERLAP = 8 * LONGEST_MATCH;

function kindOf(head: Buffer): ContentKind {
  if (head.length === 0) return 'empty';
  if (head.toString('latin1', 0, 4) === '\x7fELF') return 'elf';
  if (head.length > 16 && head.readUInt16BE(2) === 0x0d0a && head.readUInt32LE(4) <= 3) return 'pyc';
  if (/^(PACK\0\0\0|# v[23] git bundle\n)/.test(head.toString('latin1', 0, 16))) return 'git-pack';
  if (head.includes(0)) return 'binary';
  return /^(diff --git |--- .*\r?\n\+\+\+ .*\r?\n@@ )/m.test(head.toString('latin1')) ? 'patch' : 'text';
}

/** Windows tools save UTF-16, in which every other byte of a token is zero. */
function asSingleBytes(piece: Buffer, head: Buffer): Buffer {
  const isUtf16 = /^(fffe|feff)/.test(head.toString('hex', 0, 2));
  return isUtf16 ? Buffer.from(piece.filter((byte) => byte !== 0)) : piece;
}

/** Otherwise an answer may also stand beside the members: in a launcher, or in a part that could not be opened. */
const isOnlyItsMembers = ({ kind, members, unopened }: Content): boolean =>
  kind === 'archive' && Boolean(members?.length) && !unopened;

/** Turns the bytes of a file into facts, archives included. */
export class Examiner {
  private readonly scanner: SecretScanner;
  private readonly needles: NeedleMatcher;

  constructor(question: Question) {
    this.scanner = new SecretScanner(question.values);
    this.needles = new NeedleMatcher(question.needleSets);
  }

  async examine(path: string, source: Bytes, depth = 0, budget = new ExpansionBudget(source.size)): Promise<Content> {
    const bytes = source.size <= PIECE ? Bytes.of(source.read()) : source;
    const head = bytes.read(0, 4096);
    const format = archiveFormatOf(bytes);
    const content: Content = { kind: format && !format.isAppended ? 'archive' : kindOf(head), sha256: '', blobId: '' };
    if (format) await this.openArchive(content, bytes, format, depth, budget);
    this.scan(content, bytes, head);
    if (content.kind === 'text' && !content.secrets && CREDENTIAL_FILE.test(path)) {
      const guesses = passwordsInCredentialFile(bytes.read(0, 65_536).toString()).slice(0, 20);
      this.record(
        content,
        bytes,
        guesses.map((value) => ({ rule: IN_CREDENTIAL_FILE.id, value, encodings: [], start: 0, end: 0 })),
        new Map(),
      );
    }
    if (content.kind === 'elf') content.elf = elfIdentity(bytes);
    if (content.kind === 'pyc' && head[4] === 0) content.sourceSize = head.readUInt32LE(12);
    const metadata = content.kind === 'text' && readMetadata(path, bytes);
    const isSensitive =
      metadata && (content.secrets || content.found) && this.secretsInName(JSON.stringify(metadata)).length > 0;
    if (metadata && !isSensitive) content.metadata = metadata;
    return content;
  }

  secretsInName(name: string): SecretHit[] {
    return this.scanner.scan(Buffer.from(name), true).map(hitOf);
  }

  /** Members' names go into the cache. The secret itself is found in the archive's raw bytes. */
  private withoutSecrets(path: string): string {
    return this.secretsInName(path).length > 0 ? '[redacted]' : path;
  }

  private async openArchive(
    content: Content,
    bytes: Bytes,
    format: ArchiveFormat,
    depth: number,
    budget: ExpansionBudget,
  ): Promise<void> {
    const members: Member[] = [];
    content.members = members;
    try {
      if (depth >= LIMITS.archiveDepth && format.read) {
        throw new LimitError(`archives are nested more than ${LIMITS.archiveDepth} deep`);
      }
      content.unopened = await visitMembers(bytes, format, budget, async (path, inner) => {
        // A compressed tar is one level, not two.
        const isTar = path === '' && archiveFormatOf(inner)?.name === 'tar';
        const examined = await this.examine(path, inner, isTar ? depth : depth + 1, budget);
        members.push({ path: this.withoutSecrets(path), size: inner.size, content: examined });
      });
    } catch (error) {
      if (!(error instanceof LimitError)) throw error;
      content.limit = error.message;
    }
  }

  private scan(content: Content, bytes: Bytes, head: Buffer): void {
    const sha256 = createHash('sha256');
    const blobId = createHash('sha1').update(`blob ${bytes.size}\0`);
    const found = new Map<string, Set<number>>();
    const matches = new Map<string, SecretMatch>();
    for (let at = 0; at < bytes.size; at += PIECE) {
      const piece = bytes.read(at, PIECE + OVERLAP);
      sha256.update(piece.subarray(0, PIECE));
      blobId.update(piece.subarray(0, PIECE));
      const data = asSingleBytes(piece, head);
      const decoded = this.scanner.decoder.decode(data);
      if (!isOnlyItsMembers(content)) {
        for (const text of [data, ...decoded.map((each) => each.text)]) this.needles.search(text, found);
      }
      try {
        for (const match of this.scanner.scan(data, true, decoded)) {
          if (!RULES_BY_ID.has(match.rule)) found.set(match.rule, new Set([0]));
          else if (matches.size >= LIMITS.secretsInFile) throw new LimitError('too many secrets to list');
          else if (!matches.has(match.value)) matches.set(match.value, match);
        }
      } catch (error) {
        if (!(error instanceof LimitError)) throw error;
        content.limit = error.message;
      }
    }
    content.sha256 = sha256.digest('hex');
    content.blobId = blobId.digest('hex');
    this.record(content, bytes, [...matches.values()], found);
  }

  /** The raw bytes of an archive show its stored members again; only what no member has is the archive's own. */
  private record(content: Content, bytes: Bytes, matches: SecretMatch[], found: Map<string, Set<number>>): void {
    const inner = (content.members ?? []).flatMap((member) => [...withMembers(member)]);
    const innerHits = inner.flatMap((member) => member.content.secrets ?? []);
    const innerDigests = new Set(innerHits.map((hit) => hit.digest));
    for (const member of inner) {
      for (const [key, needles] of Object.entries(member.content.found ?? {})) {
        for (const at of needles) found.get(key)?.delete(at);
        if (found.get(key)?.size === 0) found.delete(key);
      }
    }
    const hits = uniqueBy(matches.map(hitOf), (hit) => hit.digest).filter((hit) => !innerDigests.has(hit.digest));
    if (hits.length > 0) content.secrets = hits;
    if (found.size > 0) content.found = Object.fromEntries(Array.from(found, ([key, indexes]) => [key, [...indexes]]));
    if (hits.length + innerHits.length === 0) return;
    const md5 = createHash('md5');
    for (const chunk of bytes.chunks()) md5.update(chunk);
    content.md5 = md5.digest('hex');
  }
}
