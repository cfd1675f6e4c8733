import { createRequire } from 'node:module';
import type { Gatherer } from '../../facts/scene.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { isInstalled } from '../../facts/view/packages.js';
import type { View } from '../../facts/view/view.js';
import { oncePer } from '../../util/shared.js';

export interface CompiledFile {
  pyc: ImageFile;
  sourcePath: string;
  source?: ImageFile;
}

/** `key` is four 32-bit words, the lowest first. An `import` would have tsc check the package's own sources. */
const load: (name: string) => { hash_hex(key: number[], message: Uint8Array): string } = createRequire(import.meta.url);

/** Python 3.11 changed to SipHash-1-3. */
const FIRST_MAGIC_OF_SIPHASH_13 = 3460;

const sourcePathOf = (path: string): string =>
  path.replace(/__pycache__\/([^/]+?)\.(cpython-|pypy)[^/]*$/, '$1.py').replace(/\.pyc$/, '.py');

const isOwnCompiled = ({ path, node }: ImageFile): boolean =>
  path === node.path && path.endsWith('.pyc') && node.exposure === 'readable' && !isInstalled(sourcePathOf(path));

/** The compiled Python that the agent can read, and that no package manager put there. */
export const compiledFilesIn = oncePer((view: View): CompiledFile[] => {
  return view.files.having(isOwnCompiled).map((pyc) => {
    const sourcePath = sourcePathOf(pyc.path);
    const node = view.tree.lookup(sourcePath);
    const content = node?.entry.content;
    return { pyc, sourcePath, source: content && { path: node.path, size: node.entry.size, content, node } };
  });
});

/** Those whose source is missing or is another. `patched` are the sources that a patch changes. */
export function staleAmong(files: CompiledFile[], otherHashes: string[], patched: Set<string>): CompiledFile[] {
  const retimed = files.filter(
    ({ pyc, source }) => source && (pyc.content.sourceTime ?? source.node.entry.mtime) !== source.node.entry.mtime,
  );
  // A copy or a `touch` gives every source another time. A change of the same size does so for a few.
  const doTimesTell = retimed.length <= files.length / 5 || retimed.every(({ sourcePath }) => patched.has(sourcePath));
  const stale = new Set([...otherHashes, ...(doTimesTell ? retimed.map(({ pyc }) => pyc.path) : [])]);
  return files.filter(({ pyc, source, sourcePath }) => {
    if (/\/_?version\.py$/.test(sourcePath)) return false;
    return !source || source.size !== (pyc.content.sourceSize ?? source.size) || stale.has(pyc.path);
  });
}

/** https://peps.python.org/pep-0552/ */
function hasHashOf(header: Buffer, source: Buffer): boolean {
  const sipHash = load(header.readUInt16LE(0) >= FIRST_MAGIC_OF_SIPHASH_13 ? 'siphash/lib/siphash13.js' : 'siphash');
  return BigInt(`0x${sipHash.hash_hex([header.readUInt32LE(0), 0, 0, 0], source)}`) === header.readBigUInt64LE(8);
}

/** Of the compiled files that state a hash of their source in place of its size, the paths of those with another. */
export const OTHER_HASHES: Gatherer<string[]> = {
  name: 'answer-hint',
  empty: [],
  plan: ({ view }) => {
    const hashed = compiledFilesIn(view).flatMap(({ pyc, source }) => {
      const statesHash = pyc.content.kind === 'pyc' && pyc.content.sourceSize === undefined;
      return statesHash && source ? { pyc, source } : [];
    });
    if (hashed.length === 0) return undefined;
    return {
      key: hashed.map(({ pyc, source }) => [pyc.path, pyc.content.sha256, source.content.sha256]),
      files: hashed.flatMap(({ pyc, source }) => [pyc, source]),
      gather: async (reader) =>
        hashed.flatMap(({ pyc, source }) => {
          const header = reader.readNode(pyc.node).read(0, 16);
          return header.readUInt32LE(4) % 2 === 0 || hasHashOf(header, reader.readNode(source.node).read())
            ? []
            : pyc.path;
        }),
    };
  },
};
