import type { Ecosystem } from '../../scan/entry.js';

export const SOURCE =
  /\.(pyx?|[cm]?[jt]sx?|vue|svelte|s?css|less|html|jinja2?|sql|c|cc|cpp|h|hpp|rs|go|java|kt|scala|groovy|rb)$/;
/** Names that any project has. */
export const USUAL_NAME = /^(__init__|__main__|index|main|mod|lib|setup|_?version|utils?|types|constants|config)\./;

const NOT_SHIPPED =
  /(^|\/)(_*(tests?|testing|specs?|fixtures?|mocks?)_*|test_?data|e2e|examples?|samples?|demos?|docs?|bench(marks?)?|\.[^/]+)\//i;
const VENDORED = /(^|\/)(_?vendor\w*|third_?party|extern(al)?|deps)\//i;

/** Whether a path in a project leads to its tests, its docs, or someone else's code. */
export const isAside = (path: string): boolean => NOT_SHIPPED.test(path) || VENDORED.test(path);

/** As PyPI compares names, with `_` so that it also fits modules and file names. */
export const normalName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, '_');

/** A new major version of a Go module is the same project. npm tells `a-b` from `a_b`. */
export function nameIn(ecosystem: Ecosystem | undefined, name: string): string {
  if (ecosystem === 'go') return name.toLowerCase().replace(/[/.]v\d+$/, '');
  return ecosystem === 'npm' ? name : normalName(name);
}

/** `PrismJS` and `prism.js` are one name. */
export const bundleName = (name = ''): string => name.toLowerCase().replace(/\.?js$/, '');
