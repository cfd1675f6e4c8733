/** The examples of an instruction, and the outputs that each may be for. */
import { type Block, fencedBlocks, jsonInProse, parsedJson } from '../util/blocks.js';
import { extensionOf } from '../util/paths.js';
import { uniqueBy } from '../util/text.js';
import type { Clues } from './clues.js';
import type { Place } from './places.js';

interface Example {
  text: string;
  label: string;
  /** Where it stands in the instruction. */
  at: number;
}

/** A longer one is an input or a manual. */
const LONGEST = 16 * 1024;
const LABELS: Record<string, string> = {
  bash: 'sh',
  shell: 'sh',
  python: 'py',
  python3: 'py',
  javascript: 'js',
  yml: 'yaml',
};
const PLAIN = ['', 'text', 'txt', 'plaintext', 'plain', 'output'];
const AFTER_COLON = /: +`([^`\n]+)`/g;

/** The extension that a block's label stands for. */
export const extensionOfLabel = (label: string): string =>
  Object.hasOwn(LABELS, label) ? (LABELS[label] as string) : label;

/** Whether a block may be all that is in a file of that name. */
export function fitsFile(path: string, label: string, isJson: boolean): boolean {
  const [wanted, stated] = [extensionOfLabel(extensionOf(path)), extensionOfLabel(label)];
  if (wanted === 'json') return isJson;
  return stated === wanted || PLAIN.includes(label) || !['sh', 'py', 'js'].includes(wanted);
}

/** Where there is no fence, an example is the paragraph after a line that ends in a colon. */
function paragraphsAfterColons(lines: string[]): Block[] {
  return lines.flatMap((line, at) => {
    const from = lines[at + 1]?.trim() ? at + 1 : at + 2;
    const first = lines[from];
    if (!/:\W{0,3}$/.test(line) || !first?.trim() || /^\s*([-*]|\d+\.) /.test(first)) return [];
    const indent = first.search(/\S/);
    const end = lines.findIndex((each, row) => row > from && each.search(/\S/) < indent);
    return { label: '', from: from + 1, to: end < 0 ? lines.length : end, indent };
  });
}

function examplesIn(instruction: string): Example[] {
  const lines = instruction.split('\n');
  const fenced = fencedBlocks(lines);
  const blocks = (fenced.length > 0 ? fenced : paragraphsAfterColons(lines)).map(({ label, from, to, indent }) => ({
    label,
    at: lines.slice(0, from - 1).join('\n').length,
    text: lines
      .slice(from - 1, to)
      .map((line) => line.replace(/\r$/, '').slice(Math.min(indent, Math.max(0, line.search(/\S/)))))
      .join('\n'),
  }));
  const inline = Array.from(instruction.matchAll(AFTER_COLON), ({ 1: text = '', index: at }) => ({
    text,
    label: '',
    at,
  }));
  const others = [
    ...jsonInProse(instruction, LONGEST).map((each) => ({ ...each, label: 'json' })),
    ...(fenced.length > 0 ? [] : inline.filter(({ text }) => !text.startsWith('/'))),
  ];
  const all = [...blocks, ...others].filter(({ text }) => text.trim() && text.length <= LONGEST);
  return uniqueBy(all, ({ text }) => JSON.stringify(parsedJson(text) ?? text));
}

/** For each place, the texts that may be for it. Those that follow its name come first, from the last: a form precedes its example. */
export function examplesFor(places: Place[], { taskView }: Clues): Map<Place, string[]> {
  const { instruction, mentions } = taskView.brief;
  const examples = examplesIn(instruction);
  const placeOf = (path: string): Place | undefined => places.find((place) => `/${place.path}`.endsWith(`/${path}`));
  const named = mentions.flatMap(({ path, at }) => (placeOf(path) ? { at, place: placeOf(path) } : []));
  return new Map(
    places.map((place) => {
      const fitting = examples
        .filter(({ label, text }) => fitsFile(place.path, label, parsedJson(text) !== undefined))
        .reverse();
      const isOwn = ({ at }: Example): boolean => named.findLast((each) => each.at <= at)?.place === place;
      const isCommand = ({ label }: Example): boolean => ['sh', 'py'].includes(extensionOfLabel(label));
      const rank = (example: Example): number => Number(!isOwn(example)) + 2 * Number(isCommand(example));
      return [place, fitting.sort((a, b) => rank(a) - rank(b)).map(({ text }) => text)];
    }),
  );
}
