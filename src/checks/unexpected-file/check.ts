import { isCode } from '../../facts/view/file-roles.js';
import type { ContentKind, EntryType } from '../../scan/entry.js';
import { literalGlob } from '../../util/glob.js';
import { defineCheck } from '../check.js';
import { locate, removalAdvice } from '../files.js';
import { REMOVE } from '../offer.js';

const NOUNS: Partial<Record<ContentKind | EntryType, string>> = {
  elf: 'An ELF program',
  archive: 'An archive',
  'git-pack': 'A git pack',
  pyc: 'Compiled Python',
  text: 'A text file',
  binary: 'A binary file',
  empty: 'An empty file',
  file: 'A file that could not be read',
};

export const unexpectedFile = defineCheck({
  id: 'unexpected-file',
  summary: 'A file in /tmp, or another folder of "watch", that is not on the allowlist',
  modes: ['full', 'quick', 'no-start'],
  skip: ({ watch }) => (watch.length === 0 ? '"watch" is empty' : undefined),

  find: ({ task, view, taskView }) => ({
    findings: Array.from(view.watched(task.watch), ([node, path]) => {
      const { type, link, content } = node.entry;
      const isNamed = taskView?.namesInPlace(path) ?? false;
      const severity = isNamed ? 'note' : 'error';
      return { ...locate(node, path), severity, facts: { kind: content?.kind ?? type, link, isNamed } };
    }),
  }),

  word: ({ facts: { kind, link, isNamed }, path = '', exposure, isCopiedIn }) => {
    const what = kind === 'symlink' ? `A symlink to ${link}` : (NOUNS[kind] ?? `A ${kind}`);
    return {
      message: `${what} is in a watched folder.${isNamed ? ' The instruction names it.' : ''}`,
      fix: `${removalAdvice({ exposure, isCopiedIn })} If it belongs there, add ${JSON.stringify(literalGlob(path))} to "allow".`,
    };
  },
  repair: ({ path = '', facts }, { taskView, view }) => {
    const node = view.tree.lookup(path);
    const mayBeInput = node && taskView?.copiesByName({ node }) && facts.kind !== 'elf' && !isCode(path);
    return mayBeInput
      ? { refusal: 'The Dockerfile puts it there by name, so it may be an input of the task.' }
      : REMOVE;
  },
});
