/** An item as its format gives it, and where it stands. */
export type Item = [value: unknown, origin: string];

/** One item of a list: a bare name, or the fields of a task. */
export interface Row {
  name?: string;
  /** By `fieldKey`. */
  fields: Map<string, unknown>;
  /** For messages, such as `tasks.csv:12`. */
  origin: string;
  /** What paths in it are relative to. */
  folder: string;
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

/** Fills in `{field}`. Undefined where a field is missing. */
export function fillTemplate(template: string, fields: Map<string, unknown>): string | undefined {
  let isComplete = true;
  const filled = template.replace(/\{([\w.-]+)\}/g, (_, name) => {
    const value = fields.get(fieldKey(name));
    isComplete &&= ['string', 'number', 'bigint'].includes(typeof value);
    return isComplete ? String(value) : '';
  });
  return isComplete ? filled : undefined;
}
