import { type ImageEntry, type LoadedConfig, rebaseTarget } from '../config/config.js';
import { compilePattern, type Preset } from '../config/preset.js';
import { DEFAULT_WATCH, mergeSettings, type Settings } from '../config/settings.js';
import { UsageError } from '../model/errors.js';
import { withoutTag } from '../model/image.js';
import type { TargetSpec } from '../model/spec.js';
import { digestOf, groupBy } from '../model/text.js';
import { readList } from './lists.js';
import type { Row } from './row.js';
import { imageFromTemplate, type Task, taskOf } from './task.js';

export interface Selection {
  targets: string[];
  lists: string[];
  config: LoadedConfig;
  preset?: Preset;
  image?: string;
  filter?: string;
  exclude?: string;
  /** What the options say. It replaces, even where it is a list. */
  overrides: Settings;
}

const DEFAULTS = {
  allow: [],
  protect: [],
  forbid: [],
  require: [],
  env: {},
  answers: [],
  packages: [],
  gitHistory: 'allowed',
} satisfies Settings;

const withTag = (name: string | undefined): string | undefined =>
  name && withoutTag(name) === name ? `${name}:latest` : name;

function idFromImage(image: string): string {
  if (/^(docker-archive|oci|container):/.test(image)) return image;
  return withoutTag(image.replace(/^docker:\/\//, ''));
}

/** A bare name is a task's id where a preset or `--image` can make an image of it. */
function readName(name: string, { config, preset, image }: Selection): { id?: string; image?: string } {
  const isId =
    config.images.some(({ id }) => id === name) ||
    (preset?.image || preset?.task.image ? preset.idPattern.matches(name) : false);
  return isId || (image && !/[/:]/.test(name)) ? { id: name } : { image: name };
}

function entriesFor(task: Task, { images }: LoadedConfig): ImageEntry[] {
  const names = [task.id, withTag(task.image)].filter(Boolean);
  return images.filter(({ id, image }) => {
    if (id && task.id) return id === task.id;
    return names.includes(withTag(image)) || (image !== undefined && image === task.id);
  });
}

function specOf(row: Row, given: ImageEntry | undefined, selection: Selection): TargetSpec | undefined {
  const { config, preset } = selection;
  const known = given?.id ? given : row.name ? readName(row.name, selection) : {};
  let task = taskOf(row, known, preset);
  const derived = (template: string | undefined, id: string): string | undefined =>
    template && imageFromTemplate(template, task, id, preset);
  const entries = given
    ? [given]
    : entriesFor({ ...task, image: task.image ?? derived(preset?.image, task.id ?? '') }, config);
  const entryId = entries.find(({ id }) => id)?.id;
  if (entryId && !task.id) task = taskOf(row, { ...known, id: entryId }, preset);
  if (task.id && preset?.exclude.includes(task.id) && !row.name) return undefined;

  const entryImage = entries.map(({ image }) => image).find((image) => image && image !== task.id);
  const named = row.name && task.image ? task.image : (entryImage ?? task.image);
  const id = task.id ?? (named && idFromImage(named));
  if (!id)
    throw new UsageError(`${row.origin}: no image or task id. Expected a field such as "image" or "instance_id"`);
  const image = selection.image
    ? derived(selection.image, id)
    : named
      ? rebaseTarget(named, named === task.image ? row.folder : config.folder)
      : derived(preset?.image, id);
  if (!image)
    throw new UsageError(
      `${row.origin}: the task "${id}" has no image. Name one with --image, as in --image 'acme/{id}:v1'`,
    );

  // What a preset makes of a dataset is the preset's word; a list's own settings are like an entry's.
  const above = mergeSettings(preset?.settings ?? {}, preset ? task.settings : {}, config.settings);
  const own = [preset ? {} : task.settings, ...entries.map(({ settings }) => settings)];
  const merged = mergeSettings(DEFAULTS, { watch: DEFAULT_WATCH, ...above }, ...own) as TargetSpec;
  return { ...merged, ...selection.overrides, target: row.name ?? task.id ?? named ?? id, id, image };
}

/** A target given twice is audited once. A bare name gives way to the row that describes it. */
function withoutRepeats(specs: { spec: TargetSpec; row: Row; isEntry: boolean }[]): TargetSpec[] {
  return Array.from(groupBy(specs, ({ spec }) => `${spec.id}\n${withTag(spec.image)}`).values(), (group) => {
    const [first = group[0], ...others] = group.filter(({ row, isEntry }) => isEntry || !row.name);
    const other = others.find(({ spec }) => digestOf(spec) !== digestOf(first.spec));
    if (other)
      throw new UsageError(`${first.row.origin} and ${other.row.origin} give "${first.spec.id}" different settings`);
    return first.spec;
  });
}

async function matcherOf(
  pattern: string | undefined,
  option: string,
  otherwise: boolean,
): Promise<(spec: TargetSpec) => boolean> {
  if (!pattern) return () => otherwise;
  const compiled = await compilePattern(pattern, option);
  return ({ target, id, image }) => [target, id, image].some((name) => compiled.matcher(name).find());
}

export async function resolveTargets(selection: Selection): Promise<TargetSpec[]> {
  const { config } = selection;
  const bare = (name: string | undefined, origin: string, folder: string): Row => ({
    name,
    fields: new Map(),
    origin,
    folder,
  });
  const rows = selection.targets.map((name) => bare(name, 'the command line', process.cwd()));
  for (const list of selection.lists) for (const row of await readList(list)) rows.push(row);
  const sources: [Row, ImageEntry?][] =
    rows.length + selection.lists.length > 0
      ? rows.map((row) => [row])
      : config.images.map((entry, index) => [bare(entry.image ?? entry.id, `images[${index}]`, config.folder), entry]);
  const all = withoutRepeats(
    sources.flatMap(([row, entry]) => {
      const spec = specOf(row, entry, selection);
      return spec ? [{ spec, row, isEntry: entry !== undefined }] : [];
    }),
  );
  if (all.length === 0)
    throw new UsageError('no target: name images, give --targets FILE, or list "images" in the config');

  const isIncluded = await matcherOf(selection.filter, '--filter', true);
  const isExcluded = await matcherOf(selection.exclude, '--exclude', false);
  const selected = all.filter((spec) => isIncluded(spec) && !isExcluded(spec));
  if (selected.length === 0)
    throw new UsageError(`no target selected: --filter and --exclude leave none of ${all.length}`);
  return selected;
}
