import type { Document, Node, Scalar } from 'yaml';
import { UsageError } from '../../util/errors.js';
import type { ProjectFiles } from './files.js';
import { isMapping } from './merge.js';
import { dropUnset, type Variables } from './variables.js';

export interface Parsed {
  value: unknown;
  /** The keys with `!reset` or `!override`, whose earlier values are dropped. */
  resets: string[][];
}

const DEEPEST = 100;
const KEEPS_UNSET =
  /^(services\/[^/]+\/(privileged|use_api_socket|volumes\/\d+(\/source|\/target)?)|(configs|secrets)\/[^/]+\/file|volumes\/[^/]+\/driver_opts\/device)$/;

/** Compose's YAML keeps 1.1's `0440`, `1_000` and dates. What Go prints in a way of its own is given as that text. */
function readScalar({ value, source = '', type, tag }: Scalar): unknown {
  if (type !== 'PLAIN' || tag || !/^[-+.\d]/.test(source)) return value;
  const [, day, time = '00:00:00'] = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d:\d\d)Z)?$/.exec(source) ?? [];
  if (day) return `${day} ${time} +0000 UTC`;
  const digits = source.replaceAll('_', '').replace(/^0(?=[0-7]+$)/, '0o');
  const number = Number(digits);
  if (!Number.isFinite(number)) return source;
  if (/^([-+]?\d{1,20}|0[box].*)$/i.test(digits)) return Number.isSafeInteger(number) ? number : digits;
  const isShort = number === 0 || (Math.abs(number) >= 1e-4 && Math.abs(number) < 1e6);
  return isShort ? number : number.toExponential().replace(/(?<=e.)\d$/, '0$&');
}

/** The documents of a file, or an object as one. */
export async function parseYaml(source: string | object, files: ProjectFiles): Promise<Document[]> {
  const { Document, parseAllDocuments } = await import('yaml');
  if (typeof source !== 'string') return [new Document(source)];
  // The library takes quadratic time to find repeated keys.
  const documents = parseAllDocuments(await files.read(source), { uniqueKeys: false });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (!error) return documents;
  // Its message may quote the file, which may be anything that `include` names.
  const cause = error.code.toLowerCase().replaceAll('_', ' ');
  throw new UsageError(`${source}:${error.linePos?.[0].line}: not valid YAML: ${cause}`);
}

/** Writes out a document's aliases and variables. */
export async function evaluate(
  document: Document,
  file: string,
  variables: Variables,
  files: ProjectFiles,
): Promise<Parsed> {
  const { isAlias, isMap, isScalar, isSeq } = await import('yaml');
  const resets: string[][] = [];
  const anchors = new Map<string, Node>();
  const targets = new Map<Node, Node | undefined>();

  function follow(node: Node | null): Node | null {
    if (node?.anchor && !targets.has(node)) anchors.set(node.anchor, node);
    if (node && !targets.has(node)) targets.set(node, isAlias(node) ? anchors.get(node.source) : node);
    const target = node && targets.get(node);
    if (target === undefined) throw new UsageError(`${file}: not valid YAML: an alias has no anchor before it`);
    return target;
  }

  function walk(stated: unknown, path: string[], depth: number): unknown {
    const node = follow(stated as Node | null);
    const place = [file, path.join('.')].filter(Boolean).join(': ');
    files.spend(20 + path.join().length, file);
    if (depth > DEEPEST) throw new UsageError(`${file}: a value holds itself, or is nested too deeply`);
    if (node?.tag === '!reset' || node?.tag === '!override') resets.push(path);
    if (node?.tag === '!reset') return undefined;
    if (isSeq(node))
      return node.items.map((item, i) => walk(item, [...path, `${i}`], depth + 1)).filter((item) => item !== undefined);
    if (!isMap(node)) {
      const value = isScalar(node) ? readScalar(node) : null;
      if (typeof value !== 'string') return value;
      const filled = variables.fill(value, place);
      files.spend(value.length, file);
      return KEEPS_UNSET.test(path.join('/')) ? filled : dropUnset(filled);
    }
    const own = new Map<string, unknown>();
    let inherited: unknown[] = [];
    for (const pair of node.items) {
      const key = String(follow(pair.key as Node | null));
      if (key === '__proto__') throw new UsageError(`${place}: the key "${key}" is not allowed`);
      if (own.has(key)) throw new UsageError(`${place}: the key "${key}" stands twice`);
      if (key !== '<<') own.set(key, walk(pair.value, [...path, key], depth + 1));
      else if (!isSeq(pair.value)) inherited = [walk(pair.value, path, depth + 1)];
      else {
        // Compose heeds no tag that comes through a list of mappings.
        const heeded = resets.length;
        inherited = pair.value.items.map((each) => walk(each, path, depth + 1));
        resets.length = heeded;
      }
    }
    if (!inherited.every(isMapping)) throw new UsageError(`${place}: "<<" takes mappings`);
    const stays = [...own].filter(([, value]) => value !== undefined);
    return Object.assign({}, ...inherited.reverse(), Object.fromEntries(stays));
  }

  return { value: walk(document.contents, [], 0), resets };
}
