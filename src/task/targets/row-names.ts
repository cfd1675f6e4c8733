import type { RE2JS } from 're2js';
import { hasScheme } from '../../image/reference.js';
import type { Preset } from '../config/preset.js';
import { isNamedImage } from '../layouts/layout.js';
import { valuesOf } from './columns.js';
import { fieldKey, fillTemplate, type Row } from './row.js';

/** What a row is called, and its fields with those that its id holds. */
export interface RowNames {
  id?: string;
  image?: string;
  fields: Map<string, unknown>;
}

const LONGEST_TAG = 128;

/** The named groups of a pattern that matches the whole id. */
function groupsOf(pattern: RE2JS, id: string): [string, unknown][] | undefined {
  const parts = pattern.matcher(id);
  return parts.matches()
    ? Object.keys(pattern.namedGroups()).map((name) => [fieldKey(name), parts.group(name)])
    : undefined;
}

/** `id` and `image` are what the row's bare name, or its entry in the config, turned out to be. */
export function namesOfRow(row: Row, known: { id?: string; image?: string }, preset: Preset | undefined): RowNames {
  const id = known.id ?? valuesOf('id', row.fields, preset)[0];
  const fields = new Map([...((preset && groupsOf(preset.idPattern, id ?? '')) ?? []), ...row.fields]);
  if (id) fields.set('id', id);
  const stated = row.task?.facts?.services?.[0].image ?? '';
  const ofLayout = isNamedImage(stated) ? stated : undefined;
  // The layout has read the compose file too, which a built-in preset cannot.
  const image =
    known.image ?? valuesOf('image', fields, ofLayout && preset?.isBuiltIn ? undefined : preset)[0] ?? ofLayout;
  return { id, image, fields };
}

/** Image names are lower case, and some registries refuse `__`. */
export function imageFromTemplate(
  template: string,
  task: RowNames,
  id: string,
  preset: Preset | undefined,
): string | undefined {
  const spelled = Object.entries(preset?.idInImage ?? {}).reduce((text, [from, to]) => text.replaceAll(from, to), id);
  const filled = fillTemplate(template, new Map([...task.fields, ['id', spelled], [fieldKey('instance_id'), id]]));
  if (hasScheme(template)) return filled;
  return filled?.replace(/^(docker:\/\/)?.*?(?=(:[^:/]*)?$)/, (name) => name.toLowerCase());
}

/** The image that a preset gives a task that names none. */
export function presetImage(task: RowNames, preset: Preset | undefined): string | undefined {
  const { id } = task;
  if (!id || !preset) return undefined;
  for (const { pattern, template } of preset.imageById) {
    const groups = groupsOf(pattern, id);
    const image = groups && imageFromTemplate(template, { fields: new Map([...task.fields, ...groups]) }, id, preset);
    if (image) return image.replace(/(?<=:)[^:/]*$/, (tag) => tag.slice(0, LONGEST_TAG));
  }
  return preset.image && imageFromTemplate(preset.image, task, id, preset);
}
