/** Adds to the `allow` of a config's text. All but an entry that is renewed stays as it is, byte for byte. */
import * as jsonc from 'jsonc-parser';
import { UsageError } from '../../util/errors.js';

export interface NewEntry {
  fingerprint: string;
  check?: string;
  path?: string;
  images: string | string[];
  reason: string;
  expires?: string;
}

const OWN_KEYS = ['fingerprint', 'check', 'path', 'images', 'reason', 'expires'];

const endOf = ({ offset, length }: jsonc.Node): number => offset + length;
const splice = (text: string, at: number, added: string, removed = 0): string =>
  text.slice(0, at) + added + text.slice(at + removed);

/** A space stands in for a byte order mark, so that the offsets hold. */
const treeOf = (text: string): jsonc.Node =>
  jsonc.parseTree(text.replace(/^\ufeff/, ' '), [], { allowTrailingComma: true }) as jsonc.Node;

const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1, offset))?.[0] ?? '';

function isCommaNext(text: string, offset: number): boolean {
  const scanner = jsonc.createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',';
}

/** Puts a last item into an array or object: on a line of its own, unless the others share one with the bracket. */
function append(text: string, parent: jsonc.Node, item: string): string {
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const last = parent.children?.at(-1);
  const bracket = endOf(parent) - 1;
  // The item goes after any comment, which belongs to what stands before it.
  const at = text.slice(0, bracket).trimEnd().length;
  const isBracketAlone = /[\r\n]/.test(text.slice(at, bracket));
  const hasComma = last !== undefined && isCommaNext(text, endOf(last));
  const outer = indentAt(text, parent.offset);
  const isLastAlone = last && text.slice(parent.offset, last.offset).includes('\n');
  const onOwnLine = `${newline}${isLastAlone ? indentAt(text, last.offset) : outer + step}${item}${hasComma ? ',' : ''}`;
  const added = isBracketAlone
    ? splice(text, at, onOwnLine)
    : last
      ? splice(text, at, isLastAlone ? onOwnLine : ` ${item}`)
      : splice(text, at, onOwnLine + newline + outer, bracket - at);
  return last && !hasComma ? splice(added, endOf(last), ',') : added;
}

function oneLine(entry: NewEntry): string {
  const valueText = (value: string | string[]): string =>
    Array.isArray(value) ? `[${value.map(valueText).join(', ')}]` : JSON.stringify(value);
  const pairs = Object.entries(entry).flatMap(([key, value]) => (value ? `"${key}": ${valueText(value)}` : []));
  return `{ ${pairs.join(', ')} }`;
}

/** The user wrote no more into it than this command would. */
function isEarlierForm(text: string, node: jsonc.Node, entry: NewEntry): boolean {
  const earlier = jsonc.getNodeValue(node);
  const written = text.slice(node.offset, endOf(node));
  return (
    earlier.fingerprint === entry.fingerprint &&
    String(earlier.images) === String(entry.images) &&
    Object.keys(earlier).every((key) => OWN_KEYS.includes(key)) &&
    jsonc.stripComments(written) === written
  );
}

/** The pasted command has no date, and must not make a temporary exception permanent. */
function renewed({ check, path, expires }: NewEntry, entry: NewEntry): NewEntry {
  if (expires && !entry.expires)
    throw new UsageError(
      `${entry.fingerprint} already has an entry with "expires": "${expires}". Give --expires to renew it`,
    );
  const { fingerprint, images, reason } = entry;
  return { fingerprint, check: entry.check ?? check, path: entry.path ?? path, images, reason, expires: entry.expires };
}

/**
 * `text` has to be a valid config. An entry for the same finding and images is renewed, not repeated: `onRenew` gets it
 * as it was, and may throw to keep it.
 */
export function withEntry(text: string, entry: NewEntry, onRenew?: (earlier: Partial<NewEntry>) => void): string {
  const root = treeOf(text);
  const list = jsonc.findNodeAtLocation(root, ['allow']);
  if (!list) return withEntry(append(text, root, '"allow": []'), entry);
  const earlier = list.children?.find((node) => node.type === 'object' && isEarlierForm(text, node, entry));
  if (!earlier) return append(text, list, oneLine(entry));
  const old = jsonc.getNodeValue(earlier);
  onRenew?.(old);
  return splice(text, earlier.offset, oneLine(renewed(old, entry)), earlier.length);
}
