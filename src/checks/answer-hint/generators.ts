import { programsRunByBuild } from '../../facts/brief/build-programs.js';
import { piecesOf } from '../../facts/brief/text-pieces.js';
import { quotable } from '../../facts/evidence-lines.js';
import { PHRASES } from '../../facts/guesses.js';
import type { Gatherer } from '../../facts/scene.js';
import { parseScript } from '../../facts/scripts/parse.js';
import { languageOf, type Use } from '../../facts/scripts/script.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import type { Bytes } from '../../scan/bytes.js';
import { baseName } from '../../util/paths.js';
import { type Pace, pacer } from '../../util/time.js';

/** A program that the build ran to make the task's data. */
export interface Generator {
  path: string;
  /** The line that ran it, then lines of it that write. */
  lines: string[];
}

const NO_DATA = /^\/(dev|proc|etc\/(apt|ssh|sudoers|profile|environment|hosts))|(^|\/)\.(bashrc|profile)$/;
const MOST_QUOTED = 2;

const writesData = ({ access, text }: Use): boolean => access === 'write' && !NO_DATA.test(text);

async function linesThatMakeData({ path: name }: ImageFile, bytes: Bytes, pace: Pace): Promise<string[]> {
  const language = languageOf({ name, text: bytes.read(0, 200).toString() }) ?? 'shell';
  for await (const { data } of piecesOf(bytes, pace)) {
    const writes = (await parseScript({ name, text: data.toString() }, language)).uses.filter(writesData);
    if (writes.length > 0) return writes.map(({ line }) => line);
  }
  return [];
}

export const GENERATORS: Gatherer<Generator[]> = {
  name: 'generators',
  empty: [],
  plan: ({ taskView }) => {
    const programs = (taskView ? programsRunByBuild(taskView) : []).filter(
      ({ file: { path, node } }) =>
        node.exposure === 'readable' && !taskView?.namesItself(path) && !PHRASES.installer.test(baseName(path)),
    );
    if (programs.length === 0) return undefined;
    return {
      key: programs.map(({ file, line }) => [file.path, file.content.sha256, line]),
      files: programs.map(({ file }) => file),
      gather: async (reader, { signal }) => {
        const found: Generator[] = [];
        const pace = pacer(signal);
        for (const { file, line } of programs) {
          const writing =
            file.content.kind === 'text' ? await linesThatMakeData(file, reader.readNode(file.node), pace) : [];
          const [command = ''] = line.slice(line.indexOf(baseName(file.path))).split(/&&|;/);
          const isRedirected = (await parseScript({ name: '', text: command }, 'shell')).uses.some(writesData);
          const shown = file.content.secrets ? [] : quotable(writing).slice(0, MOST_QUOTED);
          if (writing.length > 0 || isRedirected)
            found.push({ path: file.path, lines: [...quotable([line && `RUN ${line}`]), ...shown] });
        }
        return found;
      },
    };
  },
};
