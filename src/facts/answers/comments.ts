/** A file with no extension is mostly a script, a Makefile or a Dockerfile. */
const WITH_HASH = /\.(py[iwx]?|rb|rake|(ba|z)?sh|pl|pm|r|jl|exs?|ya?ml|toml|cmake|php)$|(^|\/)[^./]+$/i;
const WITH_SLASHES =
  /\.([cm]?[jt]sx?|[ch](c|h|pp|xx)?|cs|java|kts?|scala|groovy|go|rs|swift|dart|php|s?css|less|vue|sol)$/i;
const WITH_DASHES = /\.(sql|lua|hs)$/i;
/** The rest of a block comment that opened before the first line. */
const INSIDE_BLOCK = /^\s*\*( |\/|$)/;

function openersFor(path: string): string[] {
  return [
    ...(WITH_HASH.test(path) ? ['#'] : []),
    ...(WITH_SLASHES.test(path) ? ['//', '/*'] : []),
    ...(WITH_DASHES.test(path) ? ['--'] : []),
  ];
}

/** Outside strings, and not in the middle of a word, as in `${#list}` or a URL. */
function findComment(line: string, from: number, openers: string[]): number {
  let quote: string | undefined;
  for (let at = from; at < line.length; at++) {
    const character = line[at] as string;
    if (character === '\\') at++;
    else if (quote) quote = character === quote ? undefined : quote;
    else if ('\'"`'.includes(character)) quote = character;
    else if (/[\s;,(]/.test(line[at - 1] ?? ' ') && openers.some((opener) => line.startsWith(opener, at))) return at;
  }
  return -1;
}

/** How many lines at the start of a hunk belong to a comment that opened before it. */
export function countLinesOfOpenComment(lines: string[]): number {
  const first = lines.findIndex((line) => !INSIDE_BLOCK.test(line));
  return first < 0 ? lines.length : first;
}

/** Only a string that follows a `def` or a `class` is taken for one: elsewhere the quotes may close a string. */
function withoutDocstrings(lines: string[]): string[] {
  let quotes: string | undefined;
  return lines.map((line, at) => {
    if (quotes) {
      if (line.includes(quotes)) quotes = undefined;
      return '';
    }
    const opening = lines[at - 1]?.trimEnd().endsWith(':') ? /^r?("""|''')/.exec(line.trim())?.[1] : undefined;
    if (opening && line.indexOf(opening) === line.lastIndexOf(opening)) quotes = opening;
    return opening ? '' : line;
  });
}

/** Each line less its comments. The file's name tells the language, and the lines of an unknown one stay whole. */
export function withoutComments(lines: string[], path: string): string[] {
  const openers = openersFor(path);
  if (openers.length === 0) return lines;
  let isInBlock = false;
  return (/\.pyi?$/.test(path) ? withoutDocstrings(lines) : lines).map((line) => {
    if (openers.includes('/*') && !isInBlock && INSIDE_BLOCK.test(line)) return '';
    let code = '';
    for (let at = 0; at < line.length; ) {
      if (isInBlock) {
        const end = line.indexOf('*/', at);
        if (end < 0) break;
        at = end + 2;
        isInBlock = false;
      }
      const start = findComment(line, at, openers);
      code += line.slice(at, start < 0 ? undefined : start);
      if (start < 0 || !line.startsWith('/*', start)) break;
      at = start + 2;
      isInBlock = true;
    }
    return code;
  });
}
