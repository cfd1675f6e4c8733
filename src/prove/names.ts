import { absolute, ancestorsOf, baseName } from '../util/paths.js';

/** Programs keep these for themselves. */
const BOOKKEEPING = /\/(\.git|__pycache__|\.pytest_cache)\//;
const WORD = /[\p{L}\p{N}_.~@+/-]+/gu;

export const isProgram = (path: string): boolean => /\/s?bin\/[^/.]+$/.test(path);
export const isBookkeeping = (path: string): boolean => BOOKKEEPING.test(path);

export const extensionOf = (path: string): string => /[^.]\.(\w+)$/.exec(baseName(path))?.[1]?.toLowerCase() ?? '';

/** The words of a file's name, without its extension. */
export function wordsOf(path: string): string[] {
  const stem = baseName(path).replace(/(?<=.)\.\w+$/, '');
  return stem.toLowerCase().match(/[a-z]+|\d+/g) ?? [];
}

/** The paths and file names that stand in a text. */
export class PathsInText {
  private readonly words: Set<string>;
  private readonly paths: Set<string>;
  private readonly names: Set<string>;

  constructor(
    text: string,
    private readonly workdir: string,
  ) {
    this.words = new Set(Array.from(text.matchAll(WORD), ([word]) => word.replace(/\.+$/, '')));
    // A plain word is prose. With a dot or a slash it may be a path.
    const pathLike = [...this.words].filter((word) => /[./]/.test(word));
    this.paths = new Set(pathLike.map((word) => absolute(word, workdir)));
    this.names = new Set([...this.words].map(baseName));
  }

  /** Those that it spells out from the root. */
  get absolutePaths(): string[] {
    return [...this.words].filter((word) => word.startsWith('/')).map((word) => absolute(word));
  }

  /** Those, and the relative ones as seen from the work folder. */
  get allPaths(): string[] {
    return [...this.paths];
  }

  hasPath(path: string): boolean {
    return this.paths.has(path);
  }

  /** By its path, or by a bare name that has an extension. */
  hasFile(path: string): boolean {
    return this.paths.has(path) || (extensionOf(path) !== '' && this.words.has(baseName(path)));
  }

  /** By its last part, in any folder. */
  hasName(path: string): boolean {
    return this.names.has(baseName(path));
  }

  /** Naming the work folder points at nothing in it. */
  hasFolderOf(path: string): boolean {
    return ancestorsOf(path).some((folder) => folder !== this.workdir && this.paths.has(folder));
  }
}
