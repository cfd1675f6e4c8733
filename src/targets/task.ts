import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { describeIssues } from '../config/json-file.js';
import type { Preset } from '../config/preset.js';
import { settingsSchema } from '../config/schema.js';
import { isListKey, type Settings, toSettings } from '../config/settings.js';
import { UsageError } from '../model/errors.js';
import { fieldKey, fillTemplate, type Row } from './row.js';

/** What a row says, in the config's terms. */
export interface Task {
  id?: string;
  image?: string;
  settings: Settings;
  fields: Map<string, unknown>;
}

/** The fields that datasets have in common. A preset's own come first. */
export const COMMON_FIELDS = {
  id: ['{instance_id}', '{task_id}', '{id}'],
  image: ['{image}', '{image_name}', '{docker_image}'],
  baseCommit: ['{base_commit}'],
  fixCommit: ['{fix_commit}'],
  patch: ['{patch}'],
  testPatch: ['{test_patch}'],
};

function valuesOf(key: string, fields: Map<string, unknown>, preset: Preset | undefined): string[] {
  const own = [preset?.task[key] ?? []].flat();
  const common = COMMON_FIELDS[key as keyof typeof COMMON_FIELDS] ?? [];
  // A name that the dataset states wins over one that the preset puts together.
  const templates = key === 'id' || key === 'image' ? [...common, ...own] : [...own, ...common];
  return templates.flatMap((template) => fillTemplate(template, fields) ?? []);
}

function settingsOf(row: Row, fields: Map<string, unknown>, preset: Preset | undefined): Settings {
  const raw: Record<string, unknown> = {};
  for (const key of Object.keys(settingsSchema.shape)) {
    const values = valuesOf(key, fields, preset);
    // Without a preset, a list may hold any setting. With one, other columns are the dataset's own business.
    const stated = preset ? undefined : fields.get(fieldKey(key));
    if (values.length === 0) raw[key] = isListKey(key) && typeof stated === 'string' ? [stated] : stated;
    // A preset names the folders that a task may have; `tests/` without `solution/` is a whole task.
    else if (key === 'answers')
      raw[key] = row.fields.size > 0 ? values.filter((path) => existsSync(resolve(row.folder, path))) : [];
    else raw[key] = isListKey(key) ? values : values[0];
  }
  const parsed = settingsSchema.safeParse(raw);
  if (!parsed.success) throw new UsageError(describeIssues(parsed.error.issues, () => row.origin));
  return toSettings(parsed.data, row.folder, 'config');
}

/** `id` and `image` are what the row's bare name, or its entry in the config, turned out to be. */
export function taskOf(row: Row, known: { id?: string; image?: string }, preset: Preset | undefined): Task {
  const id = known.id ?? valuesOf('id', row.fields, preset)[0];
  const fields = new Map(row.fields);
  const parts = preset?.idPattern.matcher(id ?? '');
  for (const name of parts?.matches() ? Object.keys(preset?.idPattern.namedGroups() ?? {}) : []) {
    if (!fields.has(fieldKey(name))) fields.set(fieldKey(name), parts?.group(name));
  }
  if (id) fields.set('id', id);
  return {
    id,
    image: known.image ?? valuesOf('image', fields, preset)[0],
    settings: settingsOf(row, fields, preset),
    fields,
  };
}

/** Image names are lower case, and some registries refuse `__`. */
export function imageFromTemplate(
  template: string,
  task: Task,
  id: string,
  preset: Preset | undefined,
): string | undefined {
  const spelled = Object.entries(preset?.idInImage ?? {}).reduce((text, [from, to]) => text.replaceAll(from, to), id);
  const fields = new Map([...task.fields, ['id', spelled], [fieldKey('instance_id'), id]]);
  if (/^(docker-archive|oci|container):/.test(template)) return fillTemplate(template, fields);
  return fillTemplate(template, fields)?.replace(/^(docker:\/\/)?.*?(?=(:[^:/]*)?$)/, (name) => name.toLowerCase());
}
