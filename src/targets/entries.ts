import { type ImageEntry, type LoadedConfig, rebaseTarget } from '../config/config.js';
import { withoutTag } from '../model/image.js';
import { isFile, resolveFile, spellingsOf } from '../model/reference.js';
import { isInScope } from '../model/scope.js';
import type { TargetSpec } from '../model/spec.js';
import { nearest } from '../model/spelling.js';
import { plural } from '../model/text.js';

/** Past these, a search for the likely spelling would take seconds. */
const MOST = { named: 5, candidates: 2000 };

/** The keys under which two spellings of an image meet. */
function keysOf(image: string): string[] {
  return isFile(image) ? [resolveFile(image)] : spellingsOf(image);
}

/** Finds the entries of the config's `images` that apply to a target, and remembers which have been used. */
export class ConfigEntries {
  private readonly byId = new Map<string, number[]>();
  private readonly byImage = new Map<string, number[]>();
  private readonly used = new Set<ImageEntry>();

  constructor(private readonly config: LoadedConfig) {
    const add = (index: Map<string, number[]>, key: string, at: number): unknown =>
      index.set(key, [...(index.get(key) ?? []), at]);
    for (const [at, { id, image }] of config.images.entries()) {
      if (id) add(this.byId, id, at);
      for (const key of image ? keysOf(rebaseTarget(image, config.folder)) : []) add(this.byImage, key, at);
    }
  }

  hasId(id: string): boolean {
    return this.byId.has(id);
  }

  /** In the config's order. An entry with an id applies to no task of another id. */
  find(id: string | undefined, images: string[]): ImageEntry[] {
    const ids = id ? [id] : images.map((image) => withoutTag(image.replace(/^docker:\/\//, '')));
    const byId = ids.flatMap((each) => this.byId.get(each) ?? []).filter((at) => id || !this.config.images[at]?.image);
    const byImage = [...images, ...(id ? [id] : [])]
      .flatMap(keysOf)
      .flatMap((key) => this.byImage.get(key) ?? [])
      .filter((at) => !(id && this.config.images[at]?.id));
    const positions = [...new Set([...byId, ...byImage])].sort((a, b) => a - b);
    const entries = positions.flatMap((at) => this.config.images[at] ?? []);
    for (const entry of entries) this.used.add(entry);
    return entries;
  }

  /** A sentence for each entry, and each `images` of an `allow` or `severity` entry, that applies to no target. */
  unmatched(specs: TargetSpec[], areTargets: boolean): string[] {
    const { images, settings } = this.config;
    const entries = areTargets ? [] : images.filter((entry) => !this.used.has(entry));
    const scoped = [
      settings,
      ...images.filter((entry) => areTargets || this.used.has(entry)).map((each) => each.settings),
    ];
    const patterns = scoped.flatMap(({ allow = [], severity = [] }) =>
      [...allow, ...severity].flatMap((each) => each.images ?? []),
    );
    const unused = [
      ...entries.map(({ id, image }) => ({ what: "The config's entry", name: id ?? image ?? '' })),
      ...[...new Set(patterns)]
        .filter((pattern) => !specs.some((spec) => isInScope([pattern], spec)))
        .map((name) => ({ what: "The config's pattern", name })),
    ];
    const names = specs.slice(0, MOST.candidates).flatMap(({ id, image, aliases = [] }) => [...aliases, image, id]);
    const sentences = unused.slice(0, MOST.named).map(({ what, name }) => {
      const likely = likelyName(name, [...new Set(names)].filter(Boolean));
      return `${what} "${name}" matches no target.${likely ? ` Did you mean "${likely}"?` : ''}`;
    });
    const rest = unused.slice(MOST.named).map(({ name }) => name);
    return rest.length > 0
      ? [
          ...sentences,
          `${plural(rest.length, 'more entry', 'more entries')} of the config match no target: ${rest.join(', ')}.`,
        ]
      : sentences;
  }
}

/** The same repository under another tag, else a name that is a few keys away. */
function likelyName(name: string, names: string[]): string | undefined {
  const short = (each: string): string =>
    spellingsOf(each)
      .at(-1)
      ?.replace(/:latest$/, '') ?? each;
  const shortNames = names.map(short);
  const likely =
    shortNames.find((each) => withoutTag(each) === withoutTag(short(name))) ??
    nearest(short(name), shortNames, Math.max(2, short(name).length / 4));
  return likely && names[shortNames.indexOf(likely)];
}
