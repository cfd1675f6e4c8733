import { createHash } from 'node:crypto';
import { baseName } from '../model/paths.js';
import { digestOf } from '../model/text.js';
import { SHORTEST_NEEDLE, squeeze } from '../scan/needles.js';
import { splitHeredocs } from './heredocs.js';
import { type FilePatch, parsePatch } from './patch.js';

/** One file's share of an answer. Numbers are positions in the key's needles. */
export interface AnswerPart {
  /** What it is a part of, such as "the gold patch". */
  origin: string;
  /** In the repository; for a whole file, its own name. */
  path: string;
  isPatch: boolean;
  /** It has no lines, and is found by its bytes alone. */
  isBinary?: boolean;
  lines: number[];
  /** Strings and names, which are all that compiling or minifying leaves. */
  words: number[];
  /** Each change with its context, as the file reads without it and with it. */
  changes: { without?: number; with: number }[];
  /** For a whole file: each line of code, however common, to tell it from a version that differs in one. */
  everyLine?: number[];
  /** Each change as a diff spells it, forwards and reversed. */
  asDiff?: number[];
  /** The path, which a patch spells out. */
  mention?: number;
  blobPrefix?: string;
  /** For a patch, by how many bytes it makes the file grow; else the file's size. */
  growth: number;
}

export interface WholeAnswer {
  origin: string;
  sha256: string;
  blobId: string;
  /** Set for a file so short that another may equal it by chance: a copy must have this name too. */
  onlyNamed?: string;
}

const SHORTEST_LINE = 12;
const LONGEST_LINE = 300;
const LONGEST_CHANGE = 1500;
const MOST_PER_PART = 300;
const COMMENT = /^\s*(#(?!\s*(define|include|if|\[))|\/\/|\/\*|\*( |\/|$)|<!--)/;
const BOILERPLATE =
  /^\s*(#!|import\b|from \S+ import\b|#include|using \w|package \w|use \w.*;|(const|var|let) \w+ = require\(|set -[a-z]|if __name__|['"]use strict|(sudo )?apt(-get)? |pip3? install|source |unittest\.main|@pytest\.fixture|def (__init__|setUp|main)\((self)?\))|\b(copyright|licen[sc]ed?|warrant(y|ies))\b(?![.([]\w| ?=)/i;
const WORD = /"((?:[^"\\\n]|\\.){8,200})"|'((?:[^'\\\n]|\\.){8,200})'|([A-Za-z_]\w{7,80})/g;

/** Evenly spread, so that a copy of any part of a long file still counts. */
const sample = <T>(items: T[]): T[] => items.filter((_, at) => at % Math.ceil(items.length / MOST_PER_PART) === 0);

/** What any project has, by its name and its content together. */
function isStockFile(name: string, text: string): boolean {
  if (name === '.gitignore') return text.split('\n').every((line) => /^\s*(#.*|\S*)\s*$/s.test(line));
  return /^(licen[sc]e|copying)([-.]\w+)*$/i.test(name) && /\b(warrant(y|ies)|public domain|as is)\b/i.test(text);
}

function wordsOf(lines: string[]): string[] {
  const literals = lines.flatMap((line) =>
    Array.from(line.slice(0, 4000).matchAll(WORD), (match) => match[1] ?? match[2] ?? match[3] ?? ''),
  );
  // A compiler splits a string where a value is put in, and resolves its escapes.
  return literals.flatMap((literal) => literal.split(/\$?\{[^}]*\}|%[a-z]|\\./));
}

/** What to look for, to find one task's answers in any file. */
export class AnswerKey {
  readonly needles: string[] = [];
  readonly parts: AnswerPart[] = [];
  readonly wholes: WholeAnswer[] = [];
  /** The patches and `answers` entries that it was made from. */
  readonly origins = new Set<string>();
  /** Those of them that gave something to look for. */
  readonly compared = new Set<string>();
  private readonly positions = new Map<string, number>();
  private digest?: string;

  /** Names its search in a layer's table. To be asked once all is added. */
  get key(): string {
    this.digest ??= `answers:${digestOf(this.needles, 16)}`;
    return this.digest;
  }

  /** Returns whether the text was a patch. */
  addPatch(origin: string, bytes: Buffer, text: string): boolean {
    const files = parsePatch(text);
    const changes = files.flatMap((file) => file.changes);
    // What the patch only moves, or shows as context, was there before.
    const old = squeeze(changes.flatMap(({ before, removed, after }) => [...before, ...removed, ...after]).join('\n'));
    for (const file of files) this.parts.push(this.patchPart(origin, file, old));
    this.addWhole(origin, bytes);
    this.compared.add(origin);
    return files.length > 0;
  }

  /** `text` is missing for a binary file. */
  addFile(origin: string, path: string, bytes: Buffer, text: string | undefined): void {
    if (text !== undefined && isStockFile(baseName(path), text)) return;
    // A checkout without Git LFS has a pointer in place of the file, and that names the file's bytes.
    const sha256 = /^version https:\/\/git-lfs.*\r?\noid sha256:([0-9a-f]{64})/.exec(text ?? '')?.[1];
    if (sha256) this.wholes.push({ origin: `${origin}'s file ${path}`, sha256, blobId: sha256 });
    if (text !== undefined && /^@@ /m.test(text) && this.addPatch(origin, bytes, text)) return;
    const { files, rest: lines } = /\.(ba)?sh$/.test(path)
      ? splitHeredocs(text ?? '')
      : { files: [], rest: text?.split(/\r?\n/) ?? [] };
    for (const file of files) this.addFile(origin, file.path, Buffer.from(file.text), file.text);
    const code = lines.filter((line) => !COMMENT.test(line)).slice(0, 10 * MOST_PER_PART);
    const everyLine = code.flatMap((line) => this.positionOf(squeeze(line).slice(0, LONGEST_LINE)) ?? []);
    const part = {
      origin,
      path,
      isPatch: false,
      isBinary: text === undefined,
      ...this.needlesOf(lines, ''),
      everyLine,
      changes: [],
      growth: bytes.length,
    };
    this.parts.push(part);
    const isShort = part.lines.length === 0 && bytes.length < 64;
    const saysSomething =
      text === undefined || lines.some((line) => line.trim() && !BOILERPLATE.test(line) && !COMMENT.test(line));
    if (!saysSomething && part.lines.length + files.length === 0) return;
    this.addWhole(`${origin}'s file ${path}`, bytes, isShort ? baseName(path) : undefined);
    this.compared.add(origin);
  }

  private addWhole(origin: string, bytes: Buffer, onlyNamed?: string): void {
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    const blobId = createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
    this.wholes.push({ origin, sha256, blobId, onlyNamed });
  }

  private patchPart(origin: string, { path, blobPrefix, changes }: FilePatch, old: string): AnswerPart {
    const sizeOf = (lines: string[]): number => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
    const spelled = (minus: string[], plus: string[]): string =>
      squeeze([...minus.map((line) => `-${line}`), ...plus.map((line) => `+${line}`)].join('')).slice(0, LONGEST_LINE);
    const inContext = sample(changes).flatMap(({ before, removed, added, after }) => {
      const [without, changed] = [removed, added].map((lines) =>
        squeeze([...before.slice(-3), ...lines, ...after.slice(0, 3)].join('')).slice(0, LONGEST_CHANGE),
      );
      const position = changed !== without ? this.positionOf(changed ?? '') : undefined;
      // Where lines are only appended, the old text is still there afterwards.
      return position === undefined
        ? []
        : [{ with: position, without: changed?.includes(without ?? '') ? undefined : this.positionOf(without ?? '') }];
    });
    return {
      origin,
      path,
      isPatch: true,
      ...this.needlesOf(
        changes.flatMap(({ added }) => added),
        old,
      ),
      changes: inContext,
      asDiff: sample(changes).flatMap(({ removed, added }) =>
        [spelled(removed, added), spelled(added, removed)].flatMap((text) => this.positionOf(text) ?? []),
      ),
      mention: this.positionOf(squeeze(`b/${path}`)),
      blobPrefix,
      growth: changes.reduce((sum, { added, removed }) => sum + sizeOf(added) - sizeOf(removed), 0),
    };
  }

  private needlesOf(lines: string[], old: string): Pick<AnswerPart, 'lines' | 'words'> {
    const own = lines.filter((line) => !BOILERPLATE.test(line.slice(0, LONGEST_LINE)));
    const code = own.filter((line) => !COMMENT.test(line));
    const positionsOf = (texts: string[], shortest: number): number[] => {
      const squeezed = new Set(texts.map((text) => squeeze(text).slice(0, LONGEST_LINE)));
      const telling = sample([...squeezed].filter((text) => text.length >= shortest && new Set(text).size >= 6));
      return telling.filter((text) => !old.includes(text)).flatMap((text) => this.positionOf(text) ?? []);
    };
    // Builds drop comments, so those count only where there is no code.
    const inCode = positionsOf(code, SHORTEST_LINE);
    return {
      lines: inCode.length > 0 ? inCode : positionsOf(own, SHORTEST_LINE),
      words: positionsOf(wordsOf(code), SHORTEST_NEEDLE),
    };
  }

  private positionOf(needle: string): number | undefined {
    if (needle.length < SHORTEST_NEEDLE) return undefined;
    if (!this.positions.has(needle)) this.positions.set(needle, this.needles.push(needle) - 1);
    return this.positions.get(needle);
  }
}
