import type { KeptHistory } from './kept-history.js';

const IDS = /\b(?!0{40})[0-9a-f]{40}(?:[0-9a-f]{24})?\b/g;
const LOOSE_REF = /^(worktrees\/[^/]+\/)?(refs\/.+|HEAD)$/;
/** Files with one or two ids at the start of each line. */
const LINES_OF_IDS = /^(worktrees\/[^/]+\/)?(logs\/.+|[A-Z_]+_HEAD|AUTO_MERGE)$|^(shallow|info\/refs)$/;

const BRANCH_SWITCH = /\tcheckout: moving from (\S+) to (\S+)/;
const BRANCH_SECTION = /^\[branch "(.+)"\]\n(?:[ \t].*\n)*/gm;

export const idsInText = (text: string): string[] => text.match(IDS) ?? [];

export const holdsRefs = (name: string): boolean =>
  LOOSE_REF.test(name) || LINES_OF_IDS.test(name) || ['packed-refs', 'config'].includes(name);

/**
 * `cut` is the new text of each of a git folder's files that `holdsRefs`, or undefined for one that goes. A ref to what
 * is not kept is `gone`, since its name may tell of the fix. A main branch is put back to the base, as builds and tools
 * ask for it.
 */
export function cutRefs(
  texts: Map<string, string>,
  kept: KeptHistory,
): { cut: Map<string, string | undefined>; gone: Set<string> } {
  const symbolic = new Map(
    [...texts].flatMap(([name, text]) => (text.startsWith('ref:') ? [[name, text.slice(4).trim()]] : [])),
  );
  const isMain = (name: string): boolean =>
    /(^|\/)HEAD$|^refs\/(heads|remotes\/[^/]+)\/(main|master)$/.test(name) || [...symbolic.values()].includes(name);
  const gone = new Set<string>();
  const newIdOf = (name: string, id: string): string | undefined => {
    const newId = kept.objects.has(id) ? id : isMain(name) ? kept.baseBelow(id) : undefined;
    if (!newId) gone.add(name);
    return newId;
  };

  const cut = new Map<string, string | undefined>();
  for (const [name, text] of texts) {
    const id = LOOSE_REF.test(name) && !symbolic.has(name) ? text.match(IDS)?.[0] : undefined;
    const newId = id && newIdOf(name, id);
    // Without a HEAD it would be no repository any more.
    if (id)
      cut.set(
        name,
        newId
          ? text.replace(id, newId)
          : /(^|\/)HEAD$/.test(name) && !name.includes('refs/')
            ? 'ref: refs/heads/main\n'
            : undefined,
      );
  }
  const packed = texts.get('packed-refs')?.replace(/^([0-9a-f]+) (.+)\n(\^.*\n)?/gm, (record, id, name) => {
    // A loose ref overrides its packed one.
    if (texts.has(name)) return kept.objects.has(id) && !gone.has(name) ? record : '';
    const newId = newIdOf(name, id);
    return newId === id ? record : newId ? `${newId} ${name}\n` : '';
  });
  if (packed !== undefined) cut.set('packed-refs', packed);
  for (const [name, target] of symbolic) if (name.startsWith('refs/') && gone.has(target)) gone.add(name);
  const isKept = (line: string): boolean =>
    idsInText(line).every((id) => kept.objects.has(id)) &&
    !BRANCH_SWITCH.exec(line)?.some((branch) => gone.has(`refs/heads/${branch}`));
  for (const [name, text] of texts) {
    if (symbolic.has(name) && name.startsWith('refs/') && gone.has(name)) cut.set(name, undefined);
    if (!LINES_OF_IDS.test(name)) continue;
    const lines = gone.has(name.replace(/^logs\//, ''))
      ? ''
      : text
          .split(/(?<=\n)/)
          .filter(isKept)
          .join('');
    if (lines !== text) cut.set(name, lines || undefined);
  }
  const config = texts
    .get('config')
    ?.replace(BRANCH_SECTION, (section, name) => (gone.has(`refs/heads/${name}`) ? '' : section));
  if (config !== undefined) cut.set('config', config);
  return { cut, gone };
}
