/** A fenced block of Markdown, wherever it stands. */
export interface Block {
  /** What follows the opening fence, in lower case. */
  label: string;
  /** Its first and last line within the fences, from 1. */
  from: number;
  to: number;
  /** Of its fence. */
  indent: number;
}

const FENCE = /^(\s*)(`{3,}|~{3,})\s*([\w+-]*)[^`]*$/;
const LONGEST_FENCE = 200;

/** A fence with a label always opens a block, so a text that starts within one still gives the rest. */
export function fencedBlocks(lines: string[]): Block[] {
  const blocks: Block[] = [];
  let open: (Omit<Block, 'to'> & { fence: string }) | undefined;
  for (const [at, line] of lines.entries()) {
    const [, indent = '', fence, label = ''] = (line.length <= LONGEST_FENCE && FENCE.exec(line)) || [];
    if (!fence || (open && !fence.startsWith(open.fence))) continue;
    if (!open || label) open = { fence, label: label.toLowerCase(), from: at + 2, indent: indent.length };
    else {
      if (at >= open.from) blocks.push({ label: open.label, from: open.from, to: at, indent: open.indent });
      open = undefined;
    }
  }
  return blocks;
}

export function parsedJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const OPENS_JSON = /\{(?=\s*")|\[(?=\s*[{"\d])/g;
/** Each costs a search for its end. */
const MOST_OPENINGS = 200;

/** The outermost objects and lists of JSON in a text, each with its position. */
export function jsonInProse(prose: string, longest: number): { text: string; at: number }[] {
  const found: { text: string; at: number }[] = [];
  let [end, openings] = [0, 0];
  for (const { index: at } of prose.matchAll(OPENS_JSON)) {
    if (at < end) continue;
    if (++openings > MOST_OPENINGS) break;
    const text = untilClosed(prose.slice(at, at + longest));
    if (parsedJson(text) === undefined) continue;
    found.push({ text, at });
    end = at + text.length;
  }
  return found;
}

function untilClosed(text: string): string {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\\n]|\\.)*"|[[\]{}]/g)) {
    depth += Number('[{'.includes(token)) - Number(']}'.includes(token));
    if (depth === 0) return text.slice(0, index + 1);
  }
  return '';
}
