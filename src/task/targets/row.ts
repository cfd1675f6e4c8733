import type { Settings } from '../config/settings.js';
import type { Layout, TaskFacts } from '../layouts/layout.js';

/** An item as its format gives it, and where it stands. */
export type ListItem = [value: unknown, origin: string];

/** One item of a list: a bare name, or the fields of a task. */
export interface Row {
  name?: string;
  /** By `fieldKey`. */
  fields: Map<string, unknown>;
  /** For messages, such as `tasks.csv:12`. */
  origin: string;
  /** The file of the list that has its fields. */
  list?: string;
  /** What paths in it are relative to. */
  folder: string;
  /** The names of its fields as the list writes them, those of empty ones too. */
  columns?: string[];
  task?: TaskFolder;
  /** For an image that shares its name with a task's folder: that task's answers. */
  answersBeside?: Settings;
  /** It was named on the command line. */
  isArgument?: boolean;
}

export interface TaskFolder {
  /** As the user would write it. */
  path: string;
  hasTaskFile: boolean;
  layout?: Layout;
  facts?: TaskFacts;
  /** Why its files could not be read. */
  error?: string;
}

/** `Base Commit`, `base_commit` and `baseCommit` are one field. */
export function fieldKey(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

/** A nested field also stands under its dotted name, as `base.sha`. Empty fields are left out. */
export function fieldsOf(record: object, prefix = '', fields = new Map<string, unknown>()): Map<string, unknown> {
  for (const [name, value] of Object.entries(record)) {
    if (value === null || value === undefined || (typeof value === 'string' && value.trim() === '')) continue;
    const key = prefix + fieldKey(name);
    fields.set(key, typeof value === 'string' && !value.trim().includes('\n') ? value.trim() : value);
    if (typeof value === 'object' && !Array.isArray(value) && !prefix) fieldsOf(value, `${key}.`, fields);
  }
  return fields;
}

/** Fills in `{field}` and `{field|lower}`. Undefined where a field is missing. */
export function fillTemplate(template: string, fields: Map<string, unknown>): string | undefined {
  let isComplete = true;
  const filled = template.replace(/\{([\w.-]+)(\|lower)?\}/g, (_, name, lower) => {
    const value = fields.get(fieldKey(name));
    isComplete &&= ['string', 'number', 'bigint'].includes(typeof value);
    return lower ? String(value).toLowerCase() : String(value);
  });
  return isComplete ? filled : undefined;
}
