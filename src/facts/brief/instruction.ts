import { PHRASES } from '../guesses.js';

/** A file or folder as an instruction writes it. `*` stands for a placeholder such as `<name>`. */
export interface Mention {
  path: string;
  /** Where it stands in the instruction. */
  at: number;
  /** A guess at what the agent is told to do with it. A `forbidden` one is not to be looked at. */
  role: 'write' | 'forbidden' | 'other';
}

const MENTION =
  /`([^`\s=]{1,200})`|["'`](\/[^"'`\n]{1,200}\.\w{1,8})["'`]|((?:[\p{L}\p{N}_.@+~*/-]|<\w{1,30}>|\{[\w,]{1,60}\})+)/gu;
const LOOKS_LIKE_A_PATH = /\/|\w\.[A-Za-z\d]{1,10}$|^\.\w|^[A-Z]\w+file$/;
const LONGEST_CLAUSE = 200;

function roleOf(before: string): Mention['role'] {
  const clause =
    before
      .toLowerCase()
      .replace(/\s+/g, ' ')
      .split(/[.!?] /)
      .at(-1) ?? '';
  if (PHRASES.keepsOut.test(clause)) return 'forbidden';
  const verb = [...clause.matchAll(PHRASES.write)].at(-1);
  return verb && !PHRASES.turnsAway.test(clause.slice(verb.index)) ? 'write' : 'other';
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
    const before = instruction.slice(Math.max(clauseStart, index - LONGEST_CLAUSE), index);
    mentions.push({ path: toPath(word), at: index, role: roleOf(before) });
    // A quoted path with a space in it may be a command with its arguments.
    if (quoted?.includes(' ')) mentions.push(...mentionsIn(quoted).map((each) => ({ ...each, at: index })));
    if (isPathLike) clauseStart = index + whole.length;
  }
  return mentions.filter(({ path }) => /[\p{L}\p{N}]/u.test(path));
}
