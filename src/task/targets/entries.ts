import { withoutTag } from '../../image/info.js';
import { isFile, resolveFile, spellingsOf } from '../../image/reference.js';
import { oncePer } from '../../util/shared.js';
import { nearest } from '../../util/spelling.js';
import { groupBy, plural } from '../../util/text.js';
import { type ImageEntry, type LoadedConfig, rebaseTarget } from '../config/config.js';
import type { Settings } from '../config/settings.js';
import type { AllowEntry } from '../policy.js';
import { type NamedTarget, ScopedEntries } from '../scope.js';
import type { Task } from '../task.js';

/** Past these, a search for the likely spelling would take seconds. */
const MOST = { named: 5, candidates: 2000 };

/** Positions in the config's `images`. */
type Index = Map<string, { at: number }[]>;

/** The keys under which two spellings of an image meet. */
function keysOf(image: string): string[] {
  return isFile(image) ? [resolveFile(image)] : spellingsOf(image);
}

/** Finds the entries of the config's `images` that apply to a target, and remembers which have been used. */
export class ConfigEntries {
  readonly fleetAllow: AllowEntry[];
  private readonly allAllow: AllowEntry[];
  private readonly byId: Index;
  private readonly byImage: Index;
  private readonly byImageAlone: Index;
  private readonly used = new Set<ImageEntry>();
  /** The ids and images of the targets that have an entry. */
  private readonly described = new Set<string>();
  private readonly allow: ScopedEntries<AllowEntry>;
  private readonly severity: ScopedEntries<Task['severity'][number]>;

  constructor(private readonly config: LoadedConfig) {
    const indexBy = (keysIn: (entry: ImageEntry) => string[]): Index =>
      groupBy(
        config.images.flatMap((entry, at) => keysIn(entry).map((key) => ({ key, at }))),
        ({ key }) => key,
      );
    const imageKeys = ({ image }: ImageEntry): string[] => (image ? keysOf(rebaseTarget(image, config.folder)) : []);
    this.byId = indexBy(({ id }) => (id ? [id] : []));
    this.byImage = indexBy(imageKeys);
    this.byImageAlone = indexBy((entry) => (entry.id ? [] : imageKeys(entry)));
    const { allow = [] } = config.settings;
    this.fleetAllow = allow.filter(({ images }) => !images);
    const scoped = allow.filter(({ images }) => images);
    this.allAllow = [...scoped, ...this.fleetAllow];
    this.allow = new ScopedEntries(scoped);
    this.severity = new ScopedEntries(config.settings.severity ?? []);
  }

  /** The config's top level, less the `allow` and `severity` entries of other targets. */
  settingsFor(target: NamedTarget, areAliasesKnown: boolean): { settings: Settings; fleetAllow: AllowEntry[] } {
    const { settings } = this.config;
    // An archive's images get their names only once it is opened.
    if (isFile(target.image) && !areAliasesKnown)
      return { settings: { ...settings, allow: [] }, fleetAllow: this.allAllow };
    const own = { allow: this.allow.covering(target), severity: this.severity.covering(target) };
    return { settings: { ...settings, ...own }, fleetAllow: this.fleetAllow };
  }

  hasId(id: string): boolean {
    return this.byId.has(id);
  }

  /** In the config's order. An entry with an id applies to no task of another id. */
  find(id: string | undefined, images: string[]): ImageEntry[] {
    const ids = id ? [id] : images.map((image) => withoutTag(image.replace(/^docker:\/\//, '')));
    const lookUp = (index: Index, keys: string[]): number[] =>
      keys.flatMap((key) => index.get(key) ?? []).map(({ at }) => at);
    const byId = lookUp(this.byId, ids).filter((at) => id || !this.config.images[at]?.image);
    const byImage = lookUp(id ? this.byImageAlone : this.byImage, [...images, ...(id ? [id] : [])].flatMap(keysOf));
    const positions = [...new Set([...byId, ...byImage])].sort((a, b) => a - b);
    const entries = positions.flatMap((at) => this.config.images[at] ?? []);
    for (const entry of entries) this.used.add(entry);
    if (entries.length > 0) for (const name of id ? [id] : images) this.described.add(name);
    return entries;
  }

  /**
   * Sentences on the entries, and the `images` of `allow` and `severity` entries, that apply to no target. One config
   * serves a whole fleet, so where a few targets are named, an entry counts only if it may be meant for one of them.
   */
  unmatched(specs: Task[], chosenBy: 'config' | 'list' | 'name'): string[] {
    const { images, settings } = this.config;
    const isUsed = (entry: ImageEntry): boolean => chosenBy === 'config' || this.used.has(entry);
    const scoped = [settings, ...images.filter(isUsed).map((each) => each.settings)];
    // `allow` took its images from a report, so those are no slips.
    const isInDoubt = ({ fingerprint }: AllowEntry): boolean => chosenBy !== 'name' || !fingerprint;
    const patterns = scoped.flatMap(({ allow = [], severity = [] }) =>
      [...allow.filter(isInDoubt), ...severity].flatMap((each) => each.images ?? []),
    );
    const byPattern = new ScopedEntries([...new Set(patterns)].map((pattern) => ({ images: [pattern] })));
    const matched = new Set(specs.flatMap((spec) => byPattern.covering(spec).flatMap((each) => each.images)));
    const bare = specs.filter(({ id, image }) => !this.described.has(id) && !this.described.has(image));
    // A task's folder brings its own answers, so only an id, or another tag of its image, may be a slip for it.
    const areAllInDoubt = chosenBy === 'list' || bare.some(({ folder }) => !folder);
    const repositories = new Set(bare.map(({ image }) => withoutTag(image)));
    const mayBeMeant = ({ id, image = '' }: ImageEntry): boolean =>
      areAllInDoubt || (id ? bare.length > 0 : repositories.has(withoutTag(image)));
    const entries = images
      .filter((entry) => !isUsed(entry) && mayBeMeant(entry))
      .map(({ id, image }) => id ?? image ?? '');
    const idle = [...new Set(patterns)].filter((pattern) => !matched.has(pattern));
    return [
      ...unmatchedSentences(['entry', 'entries'], entries, namesOf(bare)),
      ...unmatchedSentences(['pattern', 'patterns'], idle, namesOf(specs)),
    ];
  }
}

const namesOf = oncePer((specs: Task[]): string[] => {
  const names = specs.slice(0, MOST.candidates).flatMap(({ id, image, aliases = [] }) => [...aliases, image, id]);
  return [...new Set(names)].filter(Boolean);
});

/** One sentence for each likely typo, and one for all the others. */
function unmatchedSentences([noun, nouns]: [string, string], unmatched: string[], targets: string[]): string[] {
  const typos = unmatched.slice(0, MOST.named).flatMap((name) => {
    const likely = likelyName(name, targets);
    return likely ? { name, likely } : [];
  });
  const rest = unmatched.filter((name) => !typos.some((typo) => typo.name === name));
  return [
    ...typos.map(({ name, likely }) => `The config's ${noun} "${name}" matches no target. Did you mean "${likely}"?`),
    ...(rest.length === 1 ? [`The config's ${noun} "${rest[0]}" matches no target.`] : []),
    ...(rest.length > 1
      ? [`${plural(rest.length, noun, nouns)} of the config match no target: ${rest.join(', ')}.`]
      : []),
  ];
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
