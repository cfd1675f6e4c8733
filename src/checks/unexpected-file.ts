import { literalGlob } from '../model/glob.js';
import type { FileNode } from '../tree/file-tree.js';
import type { Check } from './check.js';
import { locate, removalAdvice } from './files.js';

function describe({ entry: { type, link, content } }: FileNode): string {
  if (type === 'symlink') return `A symlink to ${link}`;
  if (type !== 'file') return `A ${type}`;
  if (!content) return 'A file that could not be read';
  const names = {
    elf: 'An ELF program',
    archive: 'An archive',
    patch: 'A patch',
    'git-pack': 'A git pack',
    pyc: 'Compiled Python',
    text: 'A text file',
    binary: 'A binary file',
    empty: 'An empty file',
  };
  return names[content.kind];
}

export const unexpectedFile: Check = {
  id: 'unexpected-file',
  summary: 'A file in a watched folder that is not on the allowlist',
  explanation:
    'Anything but a folder under "watch" (by default /tmp, /var/tmp and /dev/shm) is an error, once the entrypoint and "setup" have run. ' +
    'The caches of the JVM and Node are allowed already, and their content is still checked. Remove the file, or add its path to "allow".',
  skip: ({ watch }) => (watch.length === 0 ? '"watch" is empty' : undefined),
  run: ({ spec, view }) =>
    Array.from(view.watched(spec.watch), ([node, path]) => ({
      ...locate(node, path),
      severity: 'error',
      message: `${describe(node)} is in a watched folder.`,
      fix: `${removalAdvice(node)} If it belongs there, add ${JSON.stringify(literalGlob(path))} to "allow".`,
    })),
};
