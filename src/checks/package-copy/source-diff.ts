import type { FileReader } from '../../facts/view/file-reader.js';
import { isBuildOutput, isMinified, saysGenerated } from '../../facts/view/file-roles.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { baseName, parentOf } from '../../util/paths.js';
import type { Copy } from './copy.js';
import type { BaseHistory } from './history.js';
import { SOURCE } from './names.js';

/** How a copy's source stands to the base and its history. */
export interface SourceDiff {
  /** The files that are as in the base. */
  same: number;
  /** Those that are as in an earlier commit. */
  older: number;
  /** Those that are neither, by their path in the work tree. */
  unknown: string[];
  /** The files that a build wrote and that differ from the work tree's: scripts, and machine code. */
  bundled: number;
  compiled: number;
}

type Kind = 'same' | 'older' | 'unknown';

/** What a build writes beside the source that it copies. */
export const GENERATED =
  /(^|\/)(_\w*(version|about|build|built|config|git|commit|revision)\w*|(\w+_)?version|about|parsetab|lextab|\w+_pb2\w*)\.py$/;
/** By a configure step, or by Cython. */
const OFTEN_GENERATED = /\.(h|hpp|c|cpp)$/;
const STAMP = /^\W{0,9}(\w+ ){0,2}\w{0,20}version\w{0,20}\W{0,3}[=:] ?['"]?v?\d[\w.+-]*\W*$|^#!/i;
/** Turns `from pip._vendor.a import b` into `from a import b`, and `from pip._vendor import a` into `import a`. */
const VENDORED_IMPORT = /^(\s*)(?:(from )[\w.]*(?:_?vendor(?:ed)?|extern)\.|from [\w.]*(?:_?vendor(?:ed)?|extern) )/;
const LARGEST_TEXT = 8 * 1024 * 1024;
/** Reading every version of a file takes long. After so many that are unknown, the rest go by their ids. */
const ENOUGH_UNKNOWN = 10;

const extensionOf = (path: string): string => path.slice(path.lastIndexOf('.'));
const withoutExtension = (path: string): string => path.replace(/(\.\w+)+$/, '');

/** A file's text without what packaging changes: line ends, the version, and the home of vendored imports. */
function essenceOf(data: Buffer): string {
  const lines = data
    .toString('latin1')
    .split('\n')
    .map((line) => line.trimEnd());
  return lines
    .filter((line) => line && !(line.length < 200 && STAMP.test(line)))
    .map((line) => line.replace(VENDORED_IMPORT, '$1$2'))
    .join('\n');
}

/** Compares the copies of one work tree's packages with it. Without `history`, the work tree is all that is known. */
export class SourceComparison {
  private readonly tracked = new Set<string>();
  private readonly stems = new Set<string>();
  /** Each folder with an extension that is tracked in it. */
  private readonly kinds = new Set<string>();

  constructor(
    private readonly root: string,
    inRoot: ImageFile[],
    private readonly history: BaseHistory | undefined,
    private readonly reader: FileReader,
  ) {
    for (const path of history?.files.keys() ?? inRoot.map((file) => this.relative(file.path))) {
      this.tracked.add(path);
      this.stems.add(withoutExtension(path));
      this.kinds.add(`${parentOf(`/${path}`)} ${extensionOf(path)}`);
    }
  }

  /** With `byText`, a file that differs only by its packaging counts as the one that it was made from. */
  async diffOf(copy: Copy, byText: boolean): Promise<SourceDiff> {
    const built = copy.files.filter(
      ({ file, ownPath }) =>
        !this.isSource(ownPath, copy) && copy.own.files.get(ownPath)?.content.blobId !== file.content.blobId,
    );
    const count = (pattern: RegExp): number => built.filter(({ ownPath }) => pattern.test(ownPath)).length;
    const diff: SourceDiff = {
      same: 0,
      older: 0,
      unknown: [],
      bundled: count(/\.[cm]?js$/),
      compiled: count(/\.(so|node|class)$/),
    };
    const source = copy.files.filter(({ file, ownPath }) => file.size > 0 && this.isSource(ownPath, copy));
    const changed = source.filter(
      ({ file: { content }, ownPath }) =>
        copy.own.files.get(ownPath)?.content.blobId !== content.blobId && !this.history?.isInBase(content.blobId),
    );
    diff.same = source.length - changed.length;
    const versions = await this.history?.versionsOf(changed.map(({ ownPath }) => this.relative(ownPath)));
    for (const { file, ownPath } of changed) {
      const path = this.relative(ownPath);
      const earlier = versions?.get(path);
      let kind: Kind | undefined = 'unknown';
      if (await this.history?.everHeld(file.content.blobId, earlier)) kind = 'older';
      else if (byText && file.size <= LARGEST_TEXT)
        kind = await this.kindByText(
          file,
          copy.own.files.get(ownPath),
          diff.unknown.length < ENOUGH_UNKNOWN ? earlier : undefined,
        );
      if (kind === 'unknown') diff.unknown.push(path);
      else if (kind) diff[kind]++;
    }
    return diff;
  }

  private relative(path: string): string {
    return path.slice(this.root.length + 1);
  }

  /** Whether a file at this path would be written by hand, and not by a build. */
  private isSource(ownPath: string, { own }: Copy): boolean {
    const path = this.relative(ownPath);
    if (!SOURCE.test(path) || isMinified(path)) return false;
    if (this.tracked.has(path)) return this.history !== undefined || !isBuildOutput(path);
    const isBuilt =
      own.files.has(ownPath) ||
      this.stems.has(withoutExtension(path)) ||
      isBuildOutput(ownPath.slice(own.folder.length + 1));
    if (isBuilt || GENERATED.test(path) || OFTEN_GENERATED.test(path)) return false;
    // JavaScript is often compiled into the top folder, or into one that is not tracked.
    if (/\.(py|go|rs|java|kt|scala|rb)$/.test(baseName(path))) return true;
    return parentOf(ownPath) !== own.folder && this.kinds.has(`${parentOf(`/${path}`)} ${extensionOf(path)}`);
  }

  /** Undefined for a file that a program wrote. */
  private async kindByText(
    file: ImageFile,
    now: ImageFile | undefined,
    earlier: Set<string> = new Set(),
  ): Promise<Kind | undefined> {
    const data = (await this.reader.read(file)).read();
    if (saysGenerated(data)) return undefined;
    const essence = essenceOf(data);
    if (now && now.size <= LARGEST_TEXT && essenceOf((await this.reader.read(now)).read()) === essence) return 'same';
    for (const id of earlier) {
      const old = await this.history?.read(id);
      if (old && old.length <= LARGEST_TEXT && essenceOf(old) === essence) return 'older';
    }
    return 'unknown';
  }
}
