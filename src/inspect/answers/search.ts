import { NeedleMatcher } from '../../content/needles.js';
import { Decoder } from '../../content/secrets/encodings.js';
import { type ImageInfo, splitVariable } from '../../model/image.js';
import type { AnswerFacts, AnswerMatch, GitFacts } from '../../model/inspection.js';
import { baseName, isWithin } from '../../model/paths.js';
import { isInstalled } from '../../tree/answer-names.js';
import { type Item, isPresent, type View } from '../../tree/view.js';
import type { AnswerKey, AnswerPart } from './key.js';
import { AnswerMatcher, originOf, stemOf, TELLING_WEIGHT } from './matcher.js';

/** A needle that stands in files of more names than this is an idiom. */
const MOST_NAMES = 5;
const NOT_SOURCE = /\/(dist|build|out|target|_?vendor\w*|solutions?)\/|(\.orig|\.bak|\.rej|\.min\.js|\.swp|~)$/;

interface Hit {
  item: Item;
  position: number;
  found: Set<number>;
}

/** One task's answers, against one image. */
export class AnswerSearch {
  private readonly hits: Hit[] = [];
  private readonly matcher: AnswerMatcher;
  private readonly ownSource: Set<Hit>;
  private needles?: NeedleMatcher;

  /** `workTrees` are the task's folders. */
  constructor(
    readonly key: AnswerKey,
    private readonly view: View,
    private readonly workTrees: string[],
    git: Pick<GitFacts, 'tracked' | 'inBase' | 'workTrees'>,
  ) {
    for (const [position, item] of view.items.entries()) {
      const found = item.content.found?.[key.key];
      if (found) this.hits.push({ item, position, found: new Set(found) });
    }
    const naive = new AnswerMatcher(key, new Set());
    const [tracked, inBase] = [new Set(git.tracked), new Set(git.inBase)];
    const holdsMostOfAPart = ({ found }: Hit, least: number): boolean =>
      key.parts.some(({ lines }) => {
        const weight = naive.weightOf(lines.filter((at) => found.has(at)));
        return weight >= least && weight >= 0.8 * naive.weightOf(lines);
      });
    const isOwnSource = (hit: Hit): boolean => {
      const { item, found } = hit;
      const patched = this.partsFor(item);
      if (patched.length > 0)
        return (
          patched.every((part) => naive.changesMade(part, found).length === 0) &&
          (patched.some(({ changes }) => changes.some(({ without }) => found.has(without ?? -1))) ||
            !holdsMostOfAPart(hit, TELLING_WEIGHT))
        );
      if (inBase.has(item.content.blobId)) return true;
      // With no base commit to go by, a file of the work tree is its own source unless it looks like the leak itself.
      const isPlausible = this.isInWorkTree(item) && item.content.kind === 'text' && !NOT_SOURCE.test(item.path);
      return (
        isPlausible &&
        (git.workTrees.length === 0 || tracked.has(item.content.blobId)) &&
        !holdsMostOfAPart(hit, 2 * TELLING_WEIGHT)
      );
    };
    this.ownSource = new Set(this.hits.filter(isOwnSource));

    const common = new Set([...this.ownSource].flatMap(({ found }) => [...found]));
    const names = new Map<number, Set<string>>();
    for (const hit of this.hits.filter((each) => !holdsMostOfAPart(each, 2 * TELLING_WEIGHT))) {
      for (const at of hit.found) names.set(at, (names.get(at) ?? new Set<string>()).add(stemOf(hit.item.path)));
    }
    for (const [at, stems] of names) if (stems.size > MOST_NAMES) common.add(at);
    this.matcher = new AnswerMatcher(key, common);
  }

  /** For bytes that no layer's index covers. */
  matchBytes(bytes: Buffer, path?: string): AnswerMatch | undefined {
    this.needles ??= new NeedleMatcher([this.key]);
    const found = new Map<string, Set<number>>();
    for (const text of [bytes, ...new Decoder([]).decode(bytes).map((each) => each.text)])
      this.needles.search(text, found);
    const needles = found.get(this.key.key);
    return needles && this.matcher.match({ path, found: needles });
  }

  facts(image: ImageInfo): AnswerFacts {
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
      return this.matcher.weightOf(parts.flatMap(({ lines }) => lines)) >= TELLING_WEIGHT;
    };
    return {
      inFiles: this.matchFiles(),
      inTexts: texts.flatMap(({ text, ...where }) =>
        [this.matchBytes(Buffer.from(text)) ?? []].flat().map((match) => ({ ...match, ...where })),
      ),
      tooSmall: [...this.key.origins].filter((origin) => !isTelling(origin)),
    };
  }

  private isInWorkTree({ path, node }: Item): boolean {
    return (
      isPresent(node) &&
      path === node.path &&
      this.workTrees.some((root) => isWithin(path, root) && !isInstalled(path.slice(root.length)))
    );
  }

  /** The parts that patch this very file. */
  private partsFor({ path, node }: Item): AnswerPart[] {
    const isAt = (part: AnswerPart): boolean => this.workTrees.some((root) => path === `${root}/${part.path}`);
    return isPresent(node) ? this.key.parts.filter((part) => part.isPatch && isAt(part)) : [];
  }

  private matchFiles(): AnswerFacts['inFiles'] {
    const matches = new Map<number, AnswerMatch>();
    for (const hit of this.hits.filter((each) => !this.ownSource.has(each))) {
      const match = this.matcher.match({
        path: hit.item.path,
        found: hit.found,
        isBesideSource: this.isInWorkTree(hit.item),
      });
      if (match) matches.set(hit.position, match);
    }
    const wholes = new Map(this.key.wholes.map((whole) => [whole.sha256, whole]));
    for (const [position, item] of this.view.items.entries()) {
      const whole = wholes.get(item.content.sha256);
      const match =
        whole && (whole.onlyNamed ?? baseName(item.path)) === baseName(item.path)
          ? { origin: whole.origin, amount: 'the same bytes, 100%' }
          : (matches.get(position) ?? this.matchCompiled(item));
      if (match) matches.set(position, match);
    }
    return Array.from(matches, ([item, match]) => ({
      ...match,
      item,
      isWorkTree: this.partsFor(this.view.items[item] as Item).length > 0,
    }));
  }

  /** A fix with no new string leaves one trace in compiled Python: the size of its source. */
  private matchCompiled({ path, content: { sourceSize } }: Item): AnswerMatch | undefined {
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
