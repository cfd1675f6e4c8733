import type { ImageFile, View } from '../filesystem/view.js';
import type { Content } from '../model/entry.js';
import { type Attestation, type ImageInfo, splitVariable } from '../model/image.js';
import type { AnswerFacts, AnswerMatch, GitFacts } from '../model/inspection.js';
import { baseName } from '../model/paths.js';
import { NeedleMatcher } from '../scan/needles.js';
import { Decoder } from '../secrets/encodings.js';
import type { AnswerKey } from './key.js';
import { AnswerMatcher, originOf, stemOf, TELLING_WEIGHT } from './matcher.js';
import { type Hit, OwnSource } from './own-source.js';

/** A needle that stands in files of more names than this is an idiom. */
const MOST_NAMES = 5;
const SAME_BYTES = 'the same bytes, 100%';

/** One task's answers, against one image. */
export class AnswerSearch {
  private readonly hits: Hit[] = [];
  private readonly matcher: AnswerMatcher;
  private readonly ownSource: Set<Hit>;
  private readonly own: OwnSource;
  private needles?: NeedleMatcher;

  /** `workTrees` are the task's folders. */
  constructor(
    readonly key: AnswerKey,
    private readonly view: View,
    workTrees: string[],
    git: Pick<GitFacts, 'tracked' | 'inBase' | 'workTrees'>,
  ) {
    for (const item of view.files) {
      const found = item.content.found?.[key.key];
      if (found) this.hits.push({ item, found: new Set(found) });
    }
    this.own = new OwnSource(key, workTrees, git);
    this.ownSource = new Set(this.hits.filter((hit) => this.own.includes(hit)));

    const common = new Set([...this.ownSource].flatMap(({ found }) => [...found]));
    const names = new Map<number, Set<string>>();
    for (const hit of this.hits.filter((each) => !this.own.holdsMostOfAPart(each))) {
      for (const at of hit.found) names.set(at, (names.get(at) ?? new Set<string>()).add(stemOf(hit.item.path)));
    }
    for (const [at, stems] of names) if (stems.size > MOST_NAMES) common.add(at);
    this.matcher = new AnswerMatcher(key, common);
  }

  /** For bytes that no layer's table covers. */
  matchBytes(bytes: Buffer, path?: string): AnswerMatch | undefined {
    this.needles ??= new NeedleMatcher([this.key]);
    const found = new Map<string, Set<number>>();
    for (const text of [bytes, ...new Decoder([]).decode(bytes).map((each) => each.text)])
      this.needles.search(text, found);
    const needles = found.get(this.key.key);
    return needles && this.matcher.match({ path, found: needles });
  }

  /** For what was scanned, but is no file of the view. */
  matchContent({ sha256, found }: Content, path?: string): AnswerMatch | undefined {
    const whole = this.key.wholes.find((each) => each.sha256 === sha256 && !each.onlyNamed);
    const needles = found?.[this.key.key];
    return whole
      ? { origin: whole.origin, amount: SAME_BYTES }
      : needles && this.matcher.match({ path, found: new Set(needles) });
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

  private matchFiles(): AnswerFacts['inFiles'] {
    // By their bytes, so that a build which tells by its place in the work tree is known anywhere else too.
    const byHash = new Map<string, AnswerMatch>();
    for (const { item, found } of this.hits.filter((each) => !this.ownSource.has(each))) {
      const match = this.matcher.match({ path: item.path, found, isBesideSource: this.own.isInWorkTree(item) });
      if (match) byHash.set(item.content.sha256, match);
    }
    const wholes = new Map(this.key.wholes.map((whole) => [whole.sha256, whole]));
    const own = new Set([...this.ownSource].map(({ item }) => item));
    return this.view.files.flatMap((item, position) => {
      const whole = wholes.get(item.content.sha256);
      const isWhole = whole && (whole.onlyNamed ?? baseName(item.path)) === baseName(item.path);
      const partial = own.has(item) ? undefined : (byHash.get(item.content.sha256) ?? this.matchCompiled(item));
      const match = isWhole ? { origin: whole.origin, amount: SAME_BYTES } : partial;
      return match ? { ...match, file: position, isWorkTree: this.own.partsFor(item).length > 0 } : [];
    });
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
