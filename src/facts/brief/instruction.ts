/** A file or folder as an instruction writes it. `*` stands for a placeholder such as `<name>`. */
export interface Mention {
  path: string;
  /** What the agent is told to do with it. A `forbidden` one is not to be looked at. */
  role: 'write' | 'edit' | 'forbidden' | 'other';
}

const MENTION =
  /`([^`\s=]{1,200})`|["'`](\/[^"'`\n]{1,200}\.\w{1,8})["'`]|((?:[\p{L}\p{N}_.@+~*/-]|<\w{1,30}>|\{[\w,]{1,60}\})+)/gu;
const LOOKS_LIKE_A_PATH = /\/|\w\.[A-Za-z\d]{1,10}$|^\.\w|^[A-Z]\w+file$/;
const WRITE =
  /\b(write|save|store|create|produce|generate|put|place|record|export|be (saved|written|stored|placed|created))\b|(?<!(expected|reference|correct|golden) )\boutput( file| path| location)?\W*$/;
const EDIT = /\b(fix|edit|modify|update|complete|implement|repair|refactor|rewrite|fill|overwrite|replace|debug)\b/;
const VERB = new RegExp(`${WRITE.source}|${EDIT.source}`, 'g');
const TURNS_AWAY =
  /\b(from|using|by running|against|match\w*|compar\w+|reads?|see|based|like|with|same|equals?|identical|shown|given|found|listed|provided|described)\b/;
const NEGATION = String.raw`\b(not|never|without|don't|cannot)( +\w+){0,5} +`;
const IS_NEGATED = new RegExp(`${NEGATION}$`);
const KEEPS_OUT = new RegExp(`${NEGATION}(read|look|open|access|peek|inspect|view)\\b[\\w ,]{0,40}\\W{0,3}$`);
/** Said right after a path, and not in the next item of a list. */
const NEEDS_MENDING =
  /^(?:(?!\n\s*(?:[-*]|\d+\.) )[^/]){0,100}\b(bugs?|buggy|broken|incomplete|(fix|complete|repair|finish) (it|this|them))\b/;
const LONGEST_CLAUSE = 200;

function roleOf(before: string, after: string): Mention['role'] {
  const clause =
    before
      .toLowerCase()
      .replace(/\s+/g, ' ')
      .split(/[.!?] /)
      .at(-1) ?? '';
  if (KEEPS_OUT.test(clause)) return 'forbidden';
  const verb = [...clause.matchAll(VERB)].at(-1);
  if (verb && IS_NEGATED.test(clause.slice(0, verb.index))) return 'other';
  if (verb && !TURNS_AWAY.test(clause.slice(verb.index))) return EDIT.test(verb[0]) ? 'edit' : 'write';
  return NEEDS_MENDING.test(after.toLowerCase()) ? 'edit' : 'other';
}

function toPath(word: string): string {
  return word
    .replace(/^(\*{1,2})(.+?)\1\.?$/, '$2')
    .replace(/<\w+>|\$?\{[\w,]+\}/g, '*')
    .replace(/^(~|\.|\$HOME)\//, '')
    .replace(/(?<=[^./])[./]{1,9}$/, '');
}

/** Every word of an instruction that may name a file or a folder. */
export function mentionsIn(instruction: string): Mention[] {
  const mentions: Mention[] = [];
  let clauseStart = 0;
  for (const { 0: whole, 1: inCode, 2: quoted, 3: bare = '', index } of instruction.matchAll(MENTION)) {
    const word = inCode ?? quoted ?? bare;
    const isPathLike = LOOKS_LIKE_A_PATH.test(word.replace(/[.*]{1,9}$/, ''));
    if (!isPathLike && inCode === undefined) continue;
    const end = index + whole.length;
    const before = instruction.slice(Math.max(clauseStart, index - LONGEST_CLAUSE), index);
    mentions.push({ path: toPath(word), role: roleOf(before, instruction.slice(end, end + LONGEST_CLAUSE)) });
    // A quoted path with a space in it may be a command with its arguments.
    if (quoted?.includes(' ')) mentions.push(...mentionsIn(quoted));
    if (isPathLike) clauseStart = end;
  }
  return mentions.filter(({ path }) => /[\p{L}\p{N}]/u.test(path));
}
