/** A run of changed lines, and the lines around it. */
export interface LineChange {
  before: string[];
  removed: string[];
  added: string[];
  after: string[];
}

export interface FilePatch {
  path: string;
  /** The start of the id of the patched file's blob, where the patch says. */
  blobPrefix?: string;
  changes: LineChange[];
}

function changesOf(lines: string[]): LineChange[] {
  const changes: LineChange[] = [];
  let context: string[] = [];
  let open: LineChange | undefined;
  for (const line of lines) {
    const side = line[0] === '+' ? 'added' : line[0] === '-' ? 'removed' : undefined;
    if (!side) {
      context.push(line.slice(1));
      continue;
    }
    if (!open || context.length > 0) {
      // One list is both what follows a change and what precedes the next.
      open = { before: context, removed: [], added: [], after: [] };
      context = open.after;
      changes.push(open);
    }
    open[side].push(line.slice(1));
  }
  return changes;
}

/** Reads unified diffs, also from within a mail or a script. The counts in a hunk's header are not trusted. */
export function parsePatch(text: string): FilePatch[] {
  const lines = text.split(/\r?\n/);
  const files: FilePatch[] = [];
  const startsFile = (at: number): boolean =>
    lines[at]?.startsWith('--- ') === true && lines[at + 1]?.startsWith('+++ ') === true;
  let blobPrefix: string | undefined;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] as string;
    blobPrefix = /^index \w+\.\.(?!0+\b)(\w{7,})/.exec(line)?.[1] ?? blobPrefix;
    if (startsFile(at)) {
      const names = [lines[++at] as string, line].map((header) =>
        header
          .slice(4)
          .replace(/\t.*/, '')
          .replace(/^"(.*)"$/, '$1'),
      );
      files.push({
        path: names.find((name) => name !== '/dev/null')?.replace(/^[ab]\//, '') ?? '',
        blobPrefix,
        changes: [],
      });
      blobPrefix = undefined;
    } else if (line.startsWith('@@ ')) {
      const hunk: string[] = [];
      // Editors strip the space from an empty line of context, and `-- ` opens a mail's signature.
      while (/^([ +\\-]|$)/.test(lines[at + 1] ?? '.') && lines[at + 1] !== '-- ' && !startsFile(at + 1))
        hunk.push(lines[++at] as string);
      files.at(-1)?.changes.push(...changesOf(hunk.filter((each) => !each.startsWith('\\'))));
    }
  }
  return files;
}
