/** Where in the task's files there is something that may do for an output. It holds no byte of them, and is cached. */

import { type Node, parseTree } from 'jsonc-parser';
import { splitHeredocs } from '../facts/answers/heredocs.js';
import type { Gatherer } from '../facts/scene.js';
import { type Language, languageOf } from '../facts/scripts/script.js';
import type { ImageFile } from '../facts/view/file-tree.js';
import { fencedBlocks, jsonInProse, parsedJson } from '../util/blocks.js';
import { baseName } from '../util/paths.js';
import type { Range } from './commands.js';

export interface Part {
  kind: 'block' | 'here-document' | 'member' | 'end';
  range: Range;
  /** Of a block. */
  label: string;
  isJson: boolean;
  /** The names of the outputs that it mentions, or that a here-document is written to. */
  outputs: string[];
}

export interface FileParts {
  path: string;
  /** Where it opens like a script, whatever its name. */
  language?: Language;
  outputs: string[];
  parts: Part[];
}

export interface PartsWanted {
  files: ImageFile[];
  /** The names of the outputs. */
  outputs: string[];
  /** The keys of each JSON object that the instruction shows. */
  forms: string[][];
  /** The paths of the files of which any member may be the result. */
  suspects: string[];
}

/** Parts are cut only from files up to this size. */
const LARGEST_FOR_PARTS = 4 * 1024 * 1024;
/** Of each kind, in one file. */
const MOST_PARTS = 12;
const LONGEST_IN_PROSE = 64 * 1024;

/** Undefined where it is nested too deep for the parser. */
function treeOf(json: string): Node | undefined {
  try {
    return parseTree(json);
  } catch {
    return undefined;
  }
}

/** The members of a JSON file, or the JSON in another text and its members. */
function jsonValuesIn(text: string): { node: Node; depth: number; start: number }[] {
  const isJson = parsedJson(text) !== undefined;
  const all = (isJson ? [{ text, at: 0 }] : jsonInProse(text, LONGEST_IN_PROSE)).flatMap((each) => {
    const node = treeOf(each.text);
    return node ? { node, depth: 0, start: each.at } : [];
  });
  for (const { node, depth, start } of all)
    for (const child of node.children ?? [])
      all.push({ node: child.type === 'property' ? (child.children?.[1] as Node) : child, depth: depth + 1, start });
  return all.slice(isJson ? 1 : 0);
}

function membersIn(text: string, forms: string[][], isSuspect: boolean): Part[] {
  const mayFit = forms.some((keys) => keys.every((key) => text.includes(`"${key}"`)));
  const values = isSuspect || mayFit ? jsonValuesIn(text) : [];
  const hasKey = ({ children = [] }: Node, key: string): boolean =>
    children.some((each) => each.children?.[0]?.value === key);
  // One of several records of the result's form is a choice, which the agent may have to make.
  const ofForm = forms.flatMap((keys) => {
    const fitting = values.filter(({ node }) => node.type === 'object' && keys.every((key) => hasKey(node, key)));
    return fitting.length === 1 || isSuspect ? fitting.reverse() : [];
  });
  const near = values.filter(({ node, depth }) => isSuspect && depth <= 2 && node.parent?.type === 'property');
  const byteAt = (at: number): number => Buffer.byteLength(text.slice(0, at));
  return [...new Set([...ofForm, ...near])].slice(0, MOST_PARTS).map(({ node: { type, offset, length }, start }) => {
    const quotes = type === 'string' ? 1 : 0;
    const range = {
      unit: 'bytes' as const,
      from: byteAt(start + offset + quotes) + 1,
      to: byteAt(start + offset + length - quotes),
    };
    return { kind: 'member', range, label: '', isJson: type !== 'string', outputs: [] };
  });
}

function partsIn(path: string, data: Buffer, { outputs, forms, suspects }: PartsWanted): Part[] {
  const text = data.toString();
  const lines = text.split('\n');
  const mentioned = (some: string): string[] => outputs.filter((name) => some.includes(name));
  const ofLines = (kind: Part['kind'], from: number, to: number, label = ''): Part => {
    const own = lines.slice(from - 1, to).join('\n');
    return {
      kind,
      range: { unit: 'lines', from, to },
      label,
      isJson: parsedJson(own) !== undefined,
      outputs: mentioned(own),
    };
  };
  const isSuspect = suspects.includes(path);
  const last = lines.findLastIndex((line) => line.trim()) + 1;
  const paragraph = lines.slice(0, last).findLastIndex((line) => !line.trim()) + 2;
  const ends = isSuspect ? [...new Set([paragraph, last])].filter((from) => from > 1) : [];
  return [
    ...splitHeredocs(text)
      .files.flatMap(({ path: target, from, to }) =>
        outputs.includes(baseName(target))
          ? { ...ofLines('here-document', from, to), outputs: [baseName(target)] }
          : [],
      )
      .slice(-MOST_PARTS)
      .reverse(),
    ...fencedBlocks(lines)
      .slice(-MOST_PARTS)
      .reverse()
      .map(({ from, to, label }) => ofLines('block', from, to, label)),
    ...membersIn(text, forms, isSuspect),
    ...ends.map((from) => ofLines('end', from, last)),
  ];
}

export function partsGatherer(wanted: PartsWanted): Gatherer<FileParts[]> {
  const files = wanted.files.filter(({ size }) => size <= LARGEST_FOR_PARTS);
  return {
    name: 'prove',
    empty: [],
    plan: () => ({
      key: { ...wanted, files: files.map(({ path, content }) => [path, content.sha256]) },
      files,
      gather: async (reader) => {
        const found: FileParts[] = [];
        for (const file of files) {
          const [{ path }, data] = [file, (await reader.read(file)).read()];
          const isText = file.content.kind === 'text';
          const language = isText ? languageOf({ name: path, text: data.toString('utf8', 0, 500) }) : undefined;
          const outputs = wanted.outputs.filter((name) => data.includes(name));
          const parts = isText ? partsIn(path, data, wanted) : [];
          if (language || outputs.length + parts.length > 0) found.push({ path, language, outputs, parts });
        }
        return found;
      },
    }),
  };
}
