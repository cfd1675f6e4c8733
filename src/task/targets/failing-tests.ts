/** Python's way to print a list of strings, which some datasets store in place of JSON. */
const PYTHON_STRING = /'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"/g;

function parseList(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    if (!/^\[['"]/.test(text)) return undefined;
    return Array.from(text.matchAll(PYTHON_STRING), (match) =>
      (match[1] ?? match[2] ?? '').replace(/\\(['"\\])/g, '$1'),
    );
  }
}

/** The names in a `FAIL_TO_PASS`, which is a list or the text of one. Undefined for anything else. */
export function failingTestsIn(value: unknown): string[] | undefined {
  const list = typeof value === 'string' ? parseList(value) : value;
  if (!Array.isArray(list) || !list.every((name) => typeof name === 'string')) return undefined;
  return list.filter((name) => name.trim() !== '');
}
