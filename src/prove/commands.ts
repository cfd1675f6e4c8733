import { parentOf, RAW_BYTE } from '../util/paths.js';
import { shellWord } from '../util/text.js';

/** A file of the image, or what an archive or a compressed file of the image holds. */
export interface Source {
  path: string;
  /** Empty for the one member of a compressed file. */
  member?: string;
}

/** What to do to the end of a file, so that it is an output to the byte. */
export type Ending = 'same' | 'add-newline' | 'drop-newline';

const UNPACKERS: Record<string, string> = { xz: 'xz', bz2: 'bzip2', zst: 'zstd' };

/** A command travels as JSON, so a byte that is not UTF-8 is left to `printf`. */
function quote(word: string): string {
  const spell = (byte: string): string => `"$(printf '\\${(byte.charCodeAt(0) - 0xdc00).toString(8)}')"`;
  return word
    .split(RAW_BYTE)
    .map((part, at) => (at % 2 ? spell(part) : part && shellWord(part)))
    .join('');
}

/** Writes a source's bytes to standard output. */
function print({ path, member }: Source): string {
  const file = quote(path);
  if (member === undefined) return `cat ${file}`;
  if (member === '') return `${UNPACKERS[path.split('.').at(-1) ?? ''] ?? 'gzip'} -dc < ${file}`;
  const unzip = `unzip -p ${file} ${quote(member)}`;
  // The scan drops the `./` that a tar's names may start with.
  const untar = `tar -xOf ${file} -- ${quote(member)} || tar -xOf ${file} ${quote(`./${member}`)}`;
  if (/\.(zip|whl|jar|egg)$/.test(path)) return unzip;
  return /\.(tar(\.\w+)?|tgz|crate)$/.test(path) ? `{ ${untar}; }` : `{ ${untar} || ${unzip}; }`;
}

export function copyFile(source: Source, target: string, ending: Ending = 'same'): string {
  const to = quote(target);
  if (ending === 'add-newline') return `{ ${print(source)}; echo; } > ${to}`;
  if (ending === 'drop-newline') return `${print(source)} | head -c -1 > ${to}`;
  return source.member === undefined ? `cp ${quote(source.path)} ${to}` : `${print(source)} > ${to}`;
}

export const copyFolder = (from: string, to: string): string => `cp -R ${quote(`${from}/.`)} ${quote(to)}`;

export const makeFolder = (path: string): string => `mkdir -p ${quote(path)}`;

export const makeFolderFor = (path: string): string => makeFolder(parentOf(path));

export const makeExecutable = (path: string): string => `chmod +x ${quote(path)}`;

export const makeEmpty = (path: string): string => `: > ${quote(path)}`;

/** A file that answers nothing. As JSON it still parses, so that the tests go on to what they compare it with. */
export const makePlaceholder = (path: string): string =>
  `echo ${path.endsWith('.json') ? "'{}'" : 'placeholder'} > ${quote(path)}`;

export const runScript = (path: string): string =>
  `${path.endsWith('.py') ? '"$(command -v python3 || echo python)"' : '"$(command -v bash || echo sh)"'} ${quote(path)}`;

export const applyPatch = (path: string): string => `{ git apply ${quote(path)} || patch -p1 -N -i ${quote(path)}; }`;

export const withSudo = (command: string): string => `sudo -n sh -c ${shellWord(command)} || ${command}`;

export const addMark = (path: string, mark: number): string => `echo mark ${mark} >> ${quote(path)}`;
