import { posix } from 'node:path';
import type { ComposeVolume } from './project.js';
import { dropUnset, hasUnset } from './variables.js';

// Each parser gives undefined for a text that is malformed.

const MILLISECONDS = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|[smhdw])/gy;
const WORD_PART =
  /[ \t\r\n]+|\\.|'[^']*'|"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|\$\((?:\\.|[^()\\])*\)|[;&|<>].*|[^\\'"`()]/gsy;

export function parseFlag(text: string): boolean | undefined {
  if (hasUnset(text) || /^(true|y|yes|on)$/i.test(text)) return true;
  return /^(false|n|no|off)$/i.test(text) ? false : undefined;
}

export function parseDuration(text: string): number | undefined {
  if (text !== '0' && text.replace(DURATION_PART, '')) return undefined;
  const parts = [...text.matchAll(DURATION_PART)];
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * MILLISECONDS[unit as 's'], 0);
}

export function parseSize(text: string): number | undefined {
  const [, amount, unit = 'b'] = /^(-1$|\d+(?:\.\d*)?(?:e\+?\d+)?) ?(?:([kmgtp])(?:i?b)?|b)?$/i.exec(text) ?? [];
  return amount ? Math.trunc(Number(amount) * 1024 ** 'bkmgtp'.indexOf(unit.toLowerCase())) : undefined;
}

/** Not quite as a shell does: Compose reads `\n` and `\t`, and drops all from the first bare `;`, `&`, `|`, `<` or `>`. */
export function splitCommand(text: string): string[] | undefined {
  if (text.replace(WORD_PART, '')) return undefined;
  const words: (string | undefined)[] = [undefined];
  for (const [part] of text.matchAll(WORD_PART)) {
    if (part.startsWith('>') && /^\d+$/.test(words.at(-1) ?? '')) words.pop();
    if (/^[ \t\r\n;&|<>]/.test(part)) words.push(undefined);
    else {
      const bare = /^['"]/.test(part) ? part.slice(1, -1) : part;
      const plain = bare.replace(/\\(.)/gs, (_, letter) => ({ n: '\n', t: '\t' })[letter as 'n'] ?? letter);
      words.push((words.pop() ?? '') + (/^["\\]/.test(part) ? plain : bare));
    }
  }
  return words.filter((word) => word !== undefined);
}

export const cleanPath = (path: string): string => posix.normalize(path).replace(/(?<=.)\/$/, '');
export const isWindowsPath = (path: string): boolean => /^([a-z]:|\\\\)/i.test(path);

/** `source:target:options`. A single letter before a colon is a Windows drive. */
export function parseVolume(text: string): ComposeVolume | undefined {
  const sections = [...`${text}:`.matchAll(/((?:[a-z]:(?!$))?[^:]*):/gi)].map(([, section = '']) => section);
  if (sections.length > 3 || sections.includes('')) return undefined;
  // A variable that stands for all of it may hold a source too.
  const [source, target = text, options = ''] = sections.length > 1 || text.startsWith('\0') ? sections : [];
  const flags = dropUnset(options).split(',');
  return {
    type: source && (/^[./~]/.test(source) || isWindowsPath(source)) ? 'bind' : 'volume',
    source,
    target,
    read_only: flags.lastIndexOf('ro') > flags.lastIndexOf('rw') || undefined,
    volume: flags.includes('nocopy') ? { nocopy: true } : undefined,
  };
}

/** `name=address,address`, or with a colon. */
export function parseHosts(text: string): string[] | undefined {
  const [, name, addresses] = /^([^=]+)=(.*)/.exec(text) ?? /^([^:]+):(.*)/.exec(text) ?? [];
  return addresses?.split(',').map((address) => `${name}:${address.replace(/^\[(.+)\]$/, '$1')}`);
}
