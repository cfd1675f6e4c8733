import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DEFAULT_CONFIG, type ImageEntry, type LoadedConfig, rebaseTarget } from '../config/config.js';
import type { Preset } from '../config/preset.js';
import { mergeSettings, type Settings } from '../config/settings.js';
import { type LoadedTaskConfig, loadTaskConfig } from '../config/task-config.js';
import { type GapDraft, UsageError } from '../model/errors.js';
import { idInArchive, withoutTag } from '../model/image.js';
import { hasScheme } from '../model/reference.js';
import { DEFAULT_WATCH, type TargetSettings, type TargetSpec } from '../model/spec.js';
import { digestOf } from '../model/text.js';
import { derivedSettings, statedSettings } from './columns.js';
import type { ConfigEntries } from './entries.js';
import { fieldKey, type Row } from './row.js';
import { imageFromTemplate, presetImage, type Task, taskOf } from './task.js';

/** What holds for every row of a run. */
export interface SpecOptions {
  config: LoadedConfig;
  entries: ConfigEntries;
  /** The one that the user chose. */
  preset?: Preset;
  checkIds: string[];
  image?: string;
  build: boolean;
  noTaskConfig: boolean;
  requireAnswers: boolean;
  /** What the options say. It replaces, even where it is a list. */
  overrides: Settings;
  /** `--patch` and its kin, for the targets on the command line. */
  argumentSettings: Settings;
}

/** One image of an archive that holds several: its name there, and the target that picks it. */
export interface ArchiveMember {
  name: string;
  image: string;
}

/** A row, with the preset that reads it. */
export interface Source {
  row: Row;
  preset?: Preset;
  /** Where the config's entries are the targets: this one's. */
  entry?: ImageEntry;
  /** Other names of its image, such as the tags in an archive. */
  aliases?: string[];
  member?: ArchiveMember;
}

export interface Resolved extends Source {
  spec: TargetSpec;
  /** Why there is nothing to audit. It is a gap, or wrong usage where no target has anything. */
  error?: string;
  notices: string[];
}

export const BUILT_REPOSITORY = 'audit-cleanroom-built';

const DEFAULTS = {
  allow: [],
  severity: [],
  protect: [],
  forbid: [],
  require: [],
  env: {},
  answers: [],
  packages: [],
  gitHistory: 'allowed',
} satisfies Settings;

const ANSWER_KEYS = ['patch', 'testPatch', 'answers'] as const;

const idFromImage = (image: string): string =>
  hasScheme(image) ? image : withoutTag(image.replace(/^docker:\/\//, ''));

/** The tag tells apart tasks of one name in different folders. */
function builtName(id: string, folder: string): string {
  const name =
    id
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('-')
      .slice(0, 150)
      .replace(/-$/, '') ?? 'task';
  return `${BUILT_REPOSITORY}/${name}:${digestOf(folder, 8)}`;
}

/** A bare name is a task's id where a preset or `--image` can make an image of it. */
function readName(name: string, preset: Preset | undefined, options: SpecOptions): { id?: string; image?: string } {
  const makesImages = preset && (preset.image || preset.task.image || preset.imageById.length > 0);
  const isId = options.entries.hasId(name) || (makesImages && preset.idPattern.matches(name));
  return isId || (options.image && !/[/:]/.test(name)) ? { id: name } : { image: name };
}

interface Identity {
  task: Task;
  /** The image that the row or its entry names, as written there, and as seen from the current folder. */
  named?: { written: string; image: string };
  entries: ImageEntry[];
}

function identify({ row, preset, entry, aliases = [] }: Source, options: SpecOptions): Identity {
  const known = entry?.id ? entry : row.name ? readName(row.name, preset, options) : {};
  let task = taskOf(row, known, preset);
  const own = task.image ? { written: task.image, image: rebaseTarget(task.image, row.folder) } : undefined;
  const chosen = options.image && task.id && imageFromTemplate(options.image, task, task.id, preset);
  const images = [own?.image ?? presetImage(task, preset) ?? [], chosen || [], aliases].flat();
  const entries = entry ? [entry] : options.entries.find(task.id, images);
  const entryId = entries.find(({ id }) => id)?.id;
  if (entryId && !task.id) task = taskOf(row, { ...known, id: entryId }, preset);
  const written = entries.find(({ id, image }) => id && image && image !== task.id)?.image;
  if (!written || (row.name && own)) return { task, entries, named: own };
  return { task, entries, named: { written, image: rebaseTarget(written, options.config.folder) } };
}

/** The layout's word stands above a built-in preset's, and below that of the user's own. */
function harnessSettings({ row, preset }: Source, derived: Settings): Settings {
  const layout = { ...row.task?.facts?.settings, ...row.answersBeside };
  if (!preset || preset.isBuiltIn) return mergeSettings(preset?.settings ?? {}, preset ? derived : {}, layout);
  for (const key of ANSWER_KEYS) if (preset.task[key]) layout[key] = undefined;
  return mergeSettings(layout, preset.settings, derived);
}

function answersExpectedBy({ row, preset }: Source, options: SpecOptions): string | undefined {
  if (options.requireAnswers) return '--require-answers';
  if (row.isArgument && options.argumentSettings.answers) return '--answers';
  if (row.task?.layout?.hasAnswers) return `the ${row.task.layout.name} layout`;
  // A bare id has no columns, so it is not expected to fill any.
  const hasColumns = row.fields.size > 0 && (preset?.task.patch || preset?.task.testPatch);
  const hasEmptyCell = row.columns?.some((column) => ['patch', 'testpatch'].includes(fieldKey(column)));
  return preset && (preset.task.answers || hasColumns || hasEmptyCell) ? `the preset ${preset.name}` : undefined;
}

/** A folder fits no layout, unless a preset of the user's own reads it or it names its image like any row. */
function layoutGaps({ row: { task, fields }, preset }: Source): GapDraft[] {
  if (!task || task.layout || task.error) return [];
  if (task.hasTaskFile && (preset?.isBuiltIn === false || fields.has('image'))) return [];
  const lack = task.hasTaskFile ? 'fits no layout that is known' : 'has no task.toml or task.yaml';
  const reason = `it looks like a task, but ${lack}, so its answers are unknown. Mend it, write a preset for it, or leave it out with --exclude`;
  return [{ probe: 'task', reason }];
}

function settingsOf(source: Source, task: Task, levels: Settings[], options: SpecOptions): TargetSettings {
  const { row, preset } = source;
  const derived = derivedSettings(row, task.fields, preset);
  const harness = harnessSettings(source, derived);
  const own = [preset ? {} : derived, ...levels, row.isArgument ? options.argumentSettings : {}];
  // As with `docker run`, an entrypoint of the user's drops the command that the harness would give.
  if ([options.config.settings, ...own].some(({ entrypoint }) => entrypoint))
    harness.command = preset?.settings.command;
  const merged = mergeSettings(
    DEFAULTS,
    { watch: DEFAULT_WATCH, ...mergeSettings(harness, options.config.settings) },
    ...own,
  );
  const env = { ...row.task?.facts?.settings.env, ...merged.env };
  return { ...merged, env, ...options.overrides } as TargetSettings;
}

/** The settings that a row, or a task's file, holds under the config's own names. */
function statedBy({ row, preset }: Source, options: SpecOptions): { settings: Settings; notices: string[] } {
  // Beside a preset that the user chose, the other keys of a task's file are its harness's business.
  if (row.task && (options.preset || options.noTaskConfig)) return { settings: {}, notices: [] };
  const { settings, unread } = statedSettings(row, preset);
  const keys = row.task ? Object.keys(settings) : [];
  return {
    settings,
    notices: [
      ...unread.map(
        (column) => `The column "${column}" is named like a setting, but holds something else. It was not read.`,
      ),
      ...(keys.length > 0 ? [`The task's own ${row.origin} sets ${keys.map((key) => `"${key}"`).join(', ')}.`] : []),
    ],
  };
}

async function taskConfigOf({ task, folder }: Row, options: SpecOptions): Promise<LoadedTaskConfig | undefined> {
  const file = task && !options.noTaskConfig ? join(task.path, DEFAULT_CONFIG) : undefined;
  if (!file || !existsSync(file) || resolve(file) === options.config.file) return undefined;
  return loadTaskConfig(file, folder, options.checkIds);
}

function noImageError(id: string, { origin, task }: Row, isBuilding: boolean): string {
  const build = task?.facts?.build
    ? 'Build it with --build, or name'
    : isBuilding
      ? 'It has no Dockerfile to build. Name'
      : 'Name';
  return `${origin}: the task "${id}" has no image. ${build} one with --image, as in --image 'acme/{id}:v1'`;
}

async function resolveRow(source: Source, options: SpecOptions): Promise<Resolved | undefined> {
  const { row, preset, aliases, member } = source;
  const { task, named, entries } = identify(source, options);
  if (task.id && preset?.exclude.includes(task.id) && !row.name) return undefined;
  const id = task.id ?? (named && idFromImage(named.written));
  if (!id)
    throw new UsageError(`${row.origin}: no image or task id. Expected a field such as "image" or "instance_id"`);

  if (row.task && task.image?.startsWith('container:'))
    throw new UsageError(`${row.origin}: a task may not name a running container as its image`);
  const facts = row.task?.facts;
  const build = options.build && !options.image ? facts?.build : undefined;
  const own = build ? builtName(id, row.folder) : (named?.image ?? presetImage(task, preset));
  const image = options.image ? imageFromTemplate(options.image, task, id, preset) : own;
  const taskConfig = await taskConfigOf(row, options);
  const stated = statedBy(source, options);
  const levels = [stated.settings, ...entries.map((each) => each.settings), taskConfig?.settings ?? {}];
  const settings = settingsOf(source, task, levels, options);
  const gaps = [...layoutGaps(source), ...(facts?.gaps ?? [])];
  const spec: TargetSpec = {
    ...settings,
    target: row.name ?? task.id ?? named?.written ?? id,
    id: member ? idInArchive(id, member.name, false) : id,
    image: member?.image ?? image ?? '',
    aliases,
    preset: preset?.name,
    folder: row.task && row.folder,
    build,
    mounts: facts?.mounts ?? [],
    leftOut: facts?.leftOut ?? [],
    taskConfig: taskConfig?.shown,
    answersExpectedBy: answersExpectedBy(source, options),
    gaps,
  };
  const isExplained = row.task && !row.task.layout && gaps.length > 0;
  const error = row.task?.error ?? (image || isExplained ? undefined : noImageError(id, row, options.build));
  return { ...source, spec, error, notices: stated.notices };
}

/** Undefined for a task that its preset leaves out. One task's broken file does not stop the others. */
export async function resolveSource(source: Source, options: SpecOptions): Promise<Resolved | undefined> {
  const { row } = source;
  try {
    return await resolveRow(source, options);
  } catch (error) {
    if (!row.task || !(error instanceof UsageError)) throw error;
    const bare = {
      ...row,
      fields: new Map([['id', row.fields.get('id')]]),
      task: { ...row.task, facts: undefined, error: error.message },
    };
    return resolveRow({ row: bare }, { ...options, noTaskConfig: true });
  }
}
