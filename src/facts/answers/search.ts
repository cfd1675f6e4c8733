import { type Attestation, type ImageInfo, splitVariable } from '../../image/info.js';
import { type Content, hasBlobId } from '../../scan/entry.js';
import { NeedleMatcher } from '../../scan/needles.js';
import { Decoder } from '../../scan/secrets/encodings.js';
import { baseName } from '../../util/paths.js';
import type { AnswerMatch, KnownFiles } from '../git/facts.js';
import type { FileNode, ImageFile } from '../view/file-tree.js';
import { NodeList } from '../view/node-list.js';
import { isInstalled } from '../view/packages.js';
import type { View } from '../view/view.js';
import { BinaryFiles } from './binaries.js';
import { areMostMade } from './changes.js';
import { ownCrateTest } from './crates.js';
import type { AnswerKey, WholeAnswer } from './key.js';
import { AnswerMatcher, stemOf, TELLING_WEIGHT } from './matcher.js';
import { type Hit, NEARLY_ALL, OwnSource } from './own-source.js';
import type { Candidate } from './part.js';
import { type AnswerPart, originOf } from './part.js';
import { type Base, FAILING_TESTS, matchTestNames } from './test-names.js';

/** A needle that stands in files of more names than this is an idiom. */
const MOST_NAMES = 5;
const MOST_NAMES_BY_CHANCE = 2;
export const SAME_BYTES = 'the same bytes, 100%';

interface AnswerFacts {
  inFiles: (AnswerMatch & { file: ImageFile; isWorkTree: boolean })[];
  inTexts: (AnswerMatch & { place: 'history' | 'env' | 'config'; name: string })[];
  /** The answers that have too little of their own to be recognised when reworded. */
  tooSmall: string[];
}

/** How much of one answer a file holds. */
export interface Share {
  origin: string;
  /** The patch or the `answers` entry that it belongs to. */
  source: string;
  /** Missing where the file matches that source as a whole. */
  part?: AnswerPart;
  ratio: number;
  isSame: boolean;
  /** A line of the answer's code is not in the file. */
  lacksSome: boolean;
  /** It is no text, or has a distinctive line of the answer, and not only its strings and names. */
  hasLines: boolean;
}

/** A patch's change to one file, which some version of that file has already. */
export interface MadePart {
  part: AnswerPart;
  amount: string;
  /** The change brings lines of its own, and that version has none of them. */
  lacksNewLines?: boolean;
}

const sha256Of = ({ content }: ImageFile): string => content.sha256;
const statesSourceSize = ({ content }: ImageFile): boolean => content.sourceSize !== undefined;

/** One task's answers, against one image. */
export class AnswerSearch {
  private readonly hits: Hit[] = [];
  private readonly matcher: AnswerMatcher;
  private readonly ownSource: Set<Hit>;
  private readonly own: OwnSource;
  private readonly base: Base;
  private readonly replaced: Set<string>;
  private readonly isOfOwnCrate: (path: string) => boolean;
  private needles?: NeedleMatcher;

  /** `workTrees` are the task's folders. */
  constructor(
    readonly key: AnswerKey,
    private readonly view: View,
    private readonly workTrees: string[],
    private readonly git: KnownFiles,
  ) {
    this.replaced = new Set(git.replaced.map(({ path, blobId }) => `${blobId} ${path}`));
    for (const item of view.marked) {
      const found = item.content.found?.[key.key];
      if (found && !this.isReplaced(item.node)) this.hits.push({ item, found: new Set(found) });
    }
    this.isOfOwnCrate = ownCrateTest(view, workTrees);
    this.own = new OwnSource(key, workTrees, git);
    this.ownSource = new Set(this.hits.filter((hit) => this.own.includes(hit)));

    const common = new Set([...this.ownSource].flatMap(({ found }) => [...found]));
    const names = new Map<number, Set<string>>();
    for (const hit of this.hits.filter((each) => !this.own.holdsMostOfAPart(each) && !this.own.holdsRuns(each))) {
      for (const at of hit.found) names.set(at, (names.get(at) ?? new Set<string>()).add(stemOf(hit.item.path)));
    }
    for (const [at, stems] of names) if (stems.size > MOST_NAMES) common.add(at);
    this.matcher = new AnswerMatcher(key, common);
    this.base = { common, stems: key.testNames.length > 0 ? this.own.stemsIn(view) : new Set() };
  }

  /** The checkout of the task's branch replaces it, so it is judged as a blob of the repository. */
  isReplaced({ path, entry }: FileNode): boolean {
    return this.replaced.size > 0 && this.replaced.has(`${entry.content?.blobId} ${path}`);
  }

  /** For bytes that no layer's table covers. */
  matchBytes(bytes: Buffer, path?: string): AnswerMatch | undefined {
    const found = this.needlesIn(bytes);
    return found && this.match({ path, found });
  }

  needlesIn(bytes: Buffer): Set<number> | undefined {
    this.needles ??= new NeedleMatcher([this.key]);
    const found = new Map<string, Set<number>>();
    for (const text of [bytes, ...new Decoder([]).decode(bytes).map((each) => each.text)])
      this.needles.search(text, found);
    return found.get(this.key.key);
  }

  /** For what was scanned, but is no file of the view. */
  matchContent({ sha256, blobId, found }: Content, path?: string): AnswerMatch | undefined {
    const whole = this.key.wholes.find((each) => (each.sha256 === sha256 || each.blobId === blobId) && !each.onlyNamed);
    const needles = found?.[this.key.key];
    return whole
      ? { origin: whole.origin, amount: SAME_BYTES }
      : needles && this.match({ path, found: new Set(needles) });
  }

  /**
   * For a version of a file of the repository, whose `path` may be unknown. It asks more than `matchContent` does: the
   * changes at their places, or nearly all their lines in the very file.
   */
  partsMadeIn(content: Content, path?: string): MadePart[] {
    const needles = content.found?.[this.key.key];
    if (!needles && path === undefined) return [];
    const found = new Set(needles);
    return this.key.parts.flatMap((part) => {
      if (!part.isPatch) return [];
      const isItsFile = path === part.path;
      if (isItsFile && part.blobPrefix && hasBlobId(content, part.blobPrefix)) return { part, amount: SAME_BYTES };
      const ofAll = this.matcher.weightOf(part.lines);
      const ofFound = this.matcher.weightOf(part.lines.filter((at) => found.has(at)));
      const hasLines = isItsFile && ofFound >= Math.max(TELLING_WEIGHT, NEARLY_ALL * ofAll);
      const match =
        (hasLines || areMostMade(part.changes, found)) && this.matcher.match({ path: path ?? part.path, found });
      const isMatch = match && [match.origin, ...(match.others ?? [])].includes(originOf(part));
      return isMatch ? { part, amount: match.amount, lacksNewLines: ofFound === 0 && ofAll >= TELLING_WEIGHT } : [];
    });
  }

  isMadeInWorkTree(part: AnswerPart): boolean {
    return this.workTrees.some((root) => {
      const node = this.view.tree.lookup(`${root}/${part.path}`);
      const content = node && !this.isReplaced(node) && node.entry.content;
      return content && this.partsMadeIn(content, part.path).some((made) => made.part === part);
    });
  }

  facts(image: ImageInfo, attestations: Attestation[]): AnswerFacts {
    const texts = [
      ...(image.config.Env ?? []).map(splitVariable).map(([name, text]) => ({ place: 'env' as const, name, text })),
      ...Object.entries(image.config.Labels ?? {}).map(([name, text]) => ({
        place: 'config' as const,
        name: `Labels.${name}`,
        text,
      })),
      ...image.history.map(({ createdBy }) => ({ place: 'history' as const, name: 'history', text: createdBy })),
    ];
    const isTelling = (origin: string): boolean => {
      const parts = this.key.parts.filter((part) => part.origin === origin);
      if (parts.length > 0 && parts.every(({ isBinary }) => isBinary)) return true;
      return this.matcher.weightOf(parts.flatMap(({ lines }) => lines)) >= TELLING_WEIGHT;
    };
    return {
      inFiles: this.matchFiles(),
      inTexts: [
        ...texts.map(({ text, ...where }) => ({ where, match: this.matchBytes(Buffer.from(text)) })),
        ...attestations.map(({ name, content }) => ({
          where: { place: 'config' as const, name },
          match: this.matchContent(content),
        })),
      ].flatMap(({ where, match }) => (match ? { ...match, ...where } : [])),
      tooSmall: [...this.key.origins].filter((origin) => !isTelling(origin)),
    };
  }

  /** For a file that matches: each answer that it does, and also those that a match by its bytes has passed over. */
  sharesOf({ path, content }: ImageFile, match: AnswerMatch): Share[] {
    const found = new Set(content.found?.[this.key.key]);
    const same = this.key.wholes.filter(({ sha256 }) => sha256 === content.sha256).map(({ origin }) => origin);
    const matches = [match, this.match({ path, found }) ?? match];
    const origins = new Set([...same, ...matches.flatMap(({ origin, others = [] }) => [origin, ...others])]);
    return [...origins].flatMap((origin): Share[] => {
      const isSame = same.includes(origin);
      const parts = this.key.parts.filter((part) => originOf(part) === origin);
      if (parts.length === 0) return [{ origin, source: origin, ratio: 1, isSame, lacksSome: false, hasLines: true }];
      return parts.map((part) => ({
        origin,
        source: part.origin,
        part,
        ratio: isSame ? 1 : this.matcher.ratioOf(part, found, content.kind === 'text'),
        isSame,
        hasLines: isSame || content.kind !== 'text' || part.lines.some((at) => found.has(at)),
        lacksSome: !isSame && content.kind === 'text' && (part.everyLine?.some((at) => !found.has(at)) ?? false),
      }));
    });
  }

  /** Those of the needles that no file of the image has. */
  absentAmong(needles: number[]): number[] {
    return needles.filter((at) => !this.hits.some(({ found }) => found.has(at)));
  }

  private match(candidate: Candidate): AnswerMatch | undefined {
    const match = this.matcher.match({ ...candidate, isOfOwnCrate: this.isOfOwnCrate(candidate.path ?? '') });
    const names = match && !match.isWeak ? undefined : matchTestNames(this.key.testNames, this.base, candidate);
    const isOthers = this.isOfAnotherPackage(candidate.path ?? '');
    if (!names || (isOthers && names.needles.length <= MOST_NAMES_BY_CHANCE)) return match;
    return { ...this.matcher.describe(FAILING_TESTS, names), ...(names.isWeak && { isWeak: true }) };
  }

  /** Among the tests of all installed packages, one or two may well have the same name as the task's. */
  private isOfAnotherPackage(path: string): boolean {
    return isInstalled(path.replace('/__pycache__', '')) && !this.base.stems.has(stemOf(path));
  }

  private matchFiles(): AnswerFacts['inFiles'] {
    // By their bytes, so that a build which tells by its place in the work tree is known anywhere else too.
    const byHash = new Map<string, AnswerMatch>();
    for (const { item, found } of this.hits.filter((each) => !this.ownSource.has(each))) {
      const match = this.match({ path: item.path, found, isBesideSource: this.own.isInWorkTree(item) });
      if (match && !(match.isWeak && byHash.has(item.content.sha256))) byHash.set(item.content.sha256, match);
    }
    const wholes = new Map(this.key.wholes.map((whole) => [whole.sha256, whole]));
    const binaries = new BinaryFiles(this.key.parts, this.view.files);
    const own = new Set([...this.ownSource].map(({ item }) => item));
    const matchOf = (item: ImageFile): AnswerMatch | undefined => {
      if (this.isReplaced(item.node)) return undefined;
      const whole = wholes.get(item.content.sha256);
      if (whole && this.isCopyOf(whole, item)) return { origin: whole.origin, amount: SAME_BYTES };
      if (own.has(item) || this.own.isBeforePatch(item)) return undefined;
      const match =
        byHash.get(item.content.sha256) ?? this.matchCompiled(item) ?? binaries.match(item, this.own.mayBeGiven(item));
      return match && (!this.own.isInBase(item.content) || this.own.partsFor(item).length > 0) ? match : undefined;
    };
    const { files } = this.view;
    const byDigest = files.withKeyIn(sha256Of, new Set([...wholes.keys(), ...byHash.keys()]));
    const compiled = this.key.parts.some(({ isPatch }) => isPatch) ? files.having(statesSourceSize) : [];
    const candidates = binaries.hasParts ? files : NodeList.of([...new Set([...byDigest, ...compiled])]);
    return candidates.flatMap((item) => {
      const match = matchOf(item);
      return match ? { ...match, file: item, isWorkTree: this.own.partsFor(item).length > 0 } : [];
    });
  }

  /**
   * A file that `baseCommit` has is given. A HEAD that is only taken for the base may have been committed with the
   * answers in it, and a patch cannot be a part of its own base.
   */
  private isCopyOf({ origin, onlyNamed }: WholeAnswer, { path, content }: ImageFile): boolean {
    const isGiven = this.git.isBaseGiven && this.own.isInBase(content) && !this.key.origins.has(origin);
    return !isGiven && (onlyNamed ?? baseName(path)) === baseName(path);
  }

  /** A fix with no new string leaves one trace in compiled Python: the size of its source. */
  private matchCompiled({ path, content: { sourceSize } }: ImageFile): AnswerMatch | undefined {
    if (sourceSize === undefined) return undefined;
    const source = path.replace(/__pycache__\/([^/.]+)\.[^/]*$/, '$1.py');
    const size = this.view.tree.lookup(source)?.entry.size ?? 0;
    const part = this.key.parts.find(
      (each) =>
        each.isPatch && each.growth !== 0 && size + each.growth === sourceSize && source.endsWith(`/${each.path}`),
    );
    return part && { origin: originOf(part), amount: 'compiled from a source of just the patched size' };
  }
}
