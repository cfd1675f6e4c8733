import type { ImageFile } from '../../facts/view/file-tree.js';
import { firstNotBelow } from '../../util/bisect.js';
import { oncePer } from '../../util/shared.js';
import { groupBy, sortedBy } from '../../util/text.js';

type NameOf = (file: ImageFile) => string;

/** The code in one stretch of a view. A fleet's common files are sorted and searched once. */
export class CodeIndex {
  private readonly files: ImageFile[];
  private readonly paths: string[];
  private readonly byWord = new Map<string, ImageFile[]>();
  private readonly byName = oncePer((nameOf: NameOf) => groupBy(this.files, nameOf));

  constructor(files: ImageFile[], pathOf: NameOf) {
    this.files = sortedBy(files, pathOf);
    this.paths = this.files.map(pathOf);
  }

  /** At a path and below it. */
  at(path: string): ImageFile[] {
    const from = (bound: string): number =>
      firstNotBelow(this.paths.length, (at) => (this.paths[at] as string) < bound);
    // `0` is the character after `/`.
    return [
      ...this.files.slice(from(path), from(`${path}\0`)),
      ...this.files.slice(from(`${path}/`), from(`${path}0`)),
    ];
  }

  /** `nameOf` must be the same function each time. */
  named(names: Set<string>, nameOf: NameOf): ImageFile[] {
    return [...names].flatMap((name) => this.byName(nameOf).get(name) ?? []);
  }

  /** With a word, given in lower case, anywhere in its path. */
  mentioning(word: string): ImageFile[] {
    const files =
      this.byWord.get(word) ?? this.files.filter(({ path }) => path.toLowerCase().replaceAll('!', '').includes(word));
    this.byWord.set(word, files);
    return files;
  }
}
