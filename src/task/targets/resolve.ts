import { isDeepStrictEqual } from 'node:util';
import { spellingsOf } from '../../image/reference.js';
import { UsageError } from '../../util/errors.js';
import { Gaps } from '../../util/gaps.js';
import { oncePer } from '../../util/shared.js';
import { groupBy, plural } from '../../util/text.js';
import type { ReadText } from '../../util/text-file.js';
import { pacer } from '../../util/time.js';
import { GitChanges } from '../changes/git-changes.js';
import { ChangeReview, type Choices, type Reviewed } from '../changes/review.js';
import type { LoadedConfig } from '../config/config.js';
import { compilePattern, loadPreset, type Preset } from '../config/preset.js';
import { mergeSettings, type Settings } from '../config/settings.js';
import type { Proposal } from '../policy.js';
import type { Task } from '../task.js';
import { usedColumns } from './columns.js';
import { datasetOf } from './datasets.js';
import { ConfigEntries } from './entries.js';
import { InputReader } from './inputs.js';
import { rowOf } from './lists.js';
import type { Row } from './row.js';
import type { ArchiveMember, Source, SpecOptions } from './source.js';
import { type Resolved, resolveSource } from './spec.js';
import type { TargetSpec } from './to-task.js';
import { toTask } from './to-task.js';
import { refuseLongList } from './too-many.js';

/** What only an engine, a registry or an archive can tell about a name. */
export interface ImageLookup {
  exists(name: string): Promise<boolean>;
  /** The images that an archive, a container or an image id stands for. */
  contentsOf(spec: TargetSpec): Promise<{ tags: string[]; member?: ArchiveMember }[]>;
}

export interface Selection extends Omit<SpecOptions, 'entries'> {
  /** Names, and rows. */
  targets: (string | object)[];
  lists: string[];
  filter?: string;
  exclude?: string;
  changedSince?: string;
  shard?: { count: number };
  prove: boolean;
  acceptConfigChanges: boolean;
  /** Loads the config and the preset again, from other texts. */
  choicesBy(read: ReadText): Promise<Choices>;
  lookup: ImageLookup;
  signal?: AbortSignal;
}

export interface Plan {
  /** The targets that were selected. */
  tasks: Task[];
  /** Those that were not, too. */
  listed: Task[];
  notices: string[];
  sha256?: { config?: string; preset?: string };
  /** Only with `--changed-since`, as is each proposal. */
  changes?: GitChanges;
  proposals: Map<Task, Proposal | undefined>;
}

/** Gives the preset that reads a row: the one of its dataset or its layout, unless the user has one of their own. */
async function presetsOf(rows: Row[]): Promise<(row: Row, chosen?: Preset) => Preset | undefined> {
  const nameOf = ({ task, fields }: Row): string | undefined => (task ? task.layout?.name : datasetOf(fields));
  const byName = new Map<string | undefined, Preset>();
  for (const name of new Set(rows.flatMap((row) => nameOf(row) ?? []))) byName.set(name, await loadPreset(name, '.'));
  return (row, chosen) => (chosen && (row.task || !chosen.isBuiltIn) ? chosen : (byName.get(nameOf(row)) ?? chosen));
}

async function readSources(selection: Selection): Promise<{ sources: Source[]; notices: string[] }> {
  const { targets, lists, config, preset, image, build, lookup } = selection;
  if (targets.length + lists.length === 0) {
    const sources = config.images.map((entry, at) => {
      const row = { name: entry.image ?? entry.id, fields: new Map(), origin: `images[${at}]`, folder: config.folder };
      return { row, entry };
    });
    return { sources, notices: [] };
  }
  const reader = new InputReader({
    preset,
    isUsed: usedColumns(preset, image),
    isImage: image || build ? undefined : (name) => lookup.exists(name),
  });
  const rows: Row[][] = [];
  // A shell gives the first match of a glob to the option, and the others as arguments.
  const shards: string[] = [];
  for (const [at, target] of targets.entries()) {
    if (typeof target !== 'string')
      rows.push([{ ...rowOf(target, `targets[${at}]`, process.cwd()), isArgument: true }]);
    else if (/\.parquet$/i.test(target)) shards.push(target);
    else rows.push(await reader.readArgument(target));
  }
  for (const list of lists) rows.push(await reader.readLists(list));
  for (const name of shards) rows.push(await reader.readArgument(name));
  return { sources: rows.flat().map((row) => ({ row })), notices: reader.notices };
}

/** The config may know an image by a name that only its archive, or the engine, can tell. */
async function withAliases(first: Resolved, options: SpecOptions, lookup: ImageLookup): Promise<Resolved[]> {
  const gaps = new Gaps();
  const contents = await gaps.attempt({ probe: 'image' }, () => lookup.contentsOf(first.spec));
  if (!contents) return [{ ...first, spec: { ...first.spec, gaps: [...first.spec.gaps, ...gaps.all] } }];
  if (contents.length !== 1 && contents.every(({ tags }) => tags.length === 0)) return [first];
  const resolved = contents.map(({ tags, member }) => resolveSource({ ...first, aliases: tags, member }, options));
  return (await Promise.all(resolved)).flatMap((each) => each ?? []);
}

function namesImages({ images, settings: { allow = [], severity = [] } }: LoadedConfig): boolean {
  return images.length > 0 || [...allow, ...severity].some((entry) => entry.images);
}

/** A target given twice is audited once. A bare name gives way to the row that describes it. */
function withoutRepeats(all: Reviewed[], argumentSettings: Settings): Reviewed[] {
  const keyOf = ({ spec }: Resolved): string => `${spec.id}\n${spec.isBuilt ? '' : spellingsOf(spec.image)[0]}`;
  return [...groupBy(all, keyOf).values()].flatMap((group) => {
    const described = group.filter(({ row, entry }) => entry || !row.name);
    // Tasks of one name in different folders are different tasks.
    const byFolder = groupBy(described.length > 0 ? described : group.slice(0, 1), ({ spec }) => spec.folder ?? '');
    return Array.from(byFolder.values(), ([first, ...others]) => {
      const other = first.spec.folder ? undefined : others.find(({ spec }) => !isDeepStrictEqual(spec, first.spec));
      if (other)
        throw new UsageError(`${first.row.origin} and ${other.row.origin} give "${first.spec.id}" different settings`);
      const inherits = !first.row.isArgument && group.some(({ row }) => row.isArgument);
      return inherits ? { ...first, spec: mergeSettings(first.spec, argumentSettings) as TargetSpec } : first;
    });
  });
}

/** Where two folders have one name, each is shown by its path. That is its id too, unless its image tells it apart. */
function tellApart(all: Resolved[]): void {
  for (const group of groupBy(all, ({ spec }) => spec.id).values()) {
    const hasOwnImages = new Set(group.map(({ spec }) => (spec.isBuilt ? '' : spec.image))).size === group.length;
    for (const { spec, row } of group.length > 1 ? group : []) {
      if (!row.task) continue;
      spec.target = row.task.path;
      if (!hasOwnImages) Object.assign(spec, { id: row.task.path, aliases: [...(spec.aliases ?? []), spec.id] });
    }
  }
}

async function filtered(all: Reviewed[], { filter, exclude }: Selection): Promise<Reviewed[]> {
  const matcherOf = async (pattern: string, option: string): Promise<(each: Resolved) => boolean> => {
    const compiled = await compilePattern(pattern, option);
    return ({ spec: { target, id, image, isBuilt } }) =>
      [target, id, isBuilt ? id : image].some((name) => compiled.matcher(name).find());
  };
  const isIncluded = filter ? await matcherOf(filter, '--filter') : () => true;
  const isExcluded = exclude ? await matcherOf(exclude, '--exclude') : () => false;
  const selected = all.filter((each) => isIncluded(each) && !isExcluded(each));
  if (selected.length === 0)
    throw new UsageError(`no target selected: --filter and --exclude leave none of ${all.length}`);
  return selected;
}

function changeNotice(all: Reviewed[], ref: string): string {
  const tasks = all.filter(({ spec }) => spec.folder);
  const changed = tasks.filter(({ isUnchanged }) => !isUnchanged).length;
  return changed === 0
    ? `No task changed since ${ref}, so none of the ${plural(tasks.length, 'task')} was audited.`
    : `${changed} of ${plural(tasks.length, 'task')} changed since ${ref}. The others were not audited.`;
}

/** A change cannot have its own task excluded. */
function withHeldExclusions(preset: Preset | undefined, earlier: Choices | undefined): Preset | undefined {
  const wasExcluded = (id: string): boolean => earlier?.preset?.exclude.includes(id) ?? false;
  return preset && earlier ? { ...preset, exclude: preset.exclude.filter(wasExcluded) } : preset;
}

export async function resolveTargets(selection: Selection): Promise<Plan> {
  const { config, changedSince, acceptConfigChanges, lookup } = selection;
  const options = { ...selection, entries: new ConfigEntries(config) };
  const { sources, notices } = await readSources(selection);
  if (Object.keys(selection.argumentSettings).length > 0 && !sources.some(({ row }) => row.isArgument))
    throw new UsageError(
      '--patch, --test-patch, --answers and --base-commit are for the targets on the command line, and there is none',
    );
  const rows = sources.map(({ row }) => row);
  if (!selection.filter && !selection.exclude && !changedSince) refuseLongList(rows, selection.shard?.count ?? 1);
  const folders = rows.flatMap(({ task, folder }) => (task ? folder : []));
  const changes = changedSince ? await GitChanges.open(folders, changedSince) : undefined;
  const earlier = changes && (await selection.choicesBy(changes.readEarlier));
  const review = changes && earlier && new ChangeReview(changes, earlier, options, acceptConfigChanges);
  const preset = withHeldExclusions(selection.preset, acceptConfigChanges ? undefined : earlier);
  const presetOf = await presetsOf(rows);
  const needsAliases = namesImages(config) || (earlier !== undefined && namesImages(earlier.config));
  const resolved: Reviewed[] = [];
  const pace = pacer(selection.signal ?? new AbortController().signal);
  for (const source of sources) {
    await pace();
    const first = await resolveSource({ ...source, preset: presetOf(source.row, preset) }, options);
    const each =
      first && needsAliases && !source.entry ? await withAliases(first, options, lookup) : [first ?? []].flat();
    for (const one of each)
      resolved.push(review ? await review.review(one, presetOf(source.row, earlier?.preset)) : one);
  }
  const all = withoutRepeats(resolved, selection.argumentSettings);
  if (all.length === 0)
    throw new UsageError(
      'no target: name images or folders of tasks, give --targets FILE, or list "images" in the config',
    );
  if (selection.build && !selection.image && !all.some(({ row, facts }) => row.task || facts))
    throw new UsageError(
      '--build builds the folders of tasks, and rows with "dockerfile" or "compose", and no target is one',
    );
  tellApart(all);
  const mayBuild = selection.build || selection.prove;
  const taskOf = oncePer(({ spec }: Reviewed) => toTask(spec, mayBuild));
  const listed = all.map(taskOf);
  const chosenBy = selection.lists.length > 0 ? 'list' : selection.targets.length > 0 ? 'name' : 'config';
  notices.push(...options.entries.unmatched(listed, chosenBy));

  const wanted = await filtered(all, selection);
  if (changedSince) notices.push(changeNotice(wanted, changedSince));
  const selected = wanted.filter(({ isUnchanged }) => !isUnchanged);
  notices.push(...new Set(selected.flatMap((each) => each.notices)));
  if (selected[0]?.error && selected.every(({ error }) => error)) throw new UsageError(selected[0].error);
  const tasks = selected.map((each) => {
    const { spec, error } = each;
    if (!error) return taskOf(each);
    return { ...toTask({ ...spec, image: '', isBuilt: false }, mayBuild), gaps: [{ probe: 'task', reason: error }] };
  });
  const proposals = new Map(tasks.map((task, at) => [task, selected[at]?.proposal]));
  const sha256 = config.sha256 || preset?.sha256 ? { config: config.sha256, preset: preset?.sha256 } : undefined;
  return { tasks, listed, notices, sha256, changes, proposals };
}
