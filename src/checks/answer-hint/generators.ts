import { programsRunByBuild } from '../../facts/brief/build-programs.js';
import { codeOf, pathsWrittenBy } from '../../facts/brief/scripts.js';
import { piecesOf } from '../../facts/brief/text-pieces.js';
import type { Gatherer } from '../../facts/scene.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import type { Bytes } from '../../scan/bytes.js';
import { baseName } from '../../util/paths.js';
import { type Pace, pacer } from '../../util/time.js';
import { quotable } from '../evidence-lines.js';

/** A program that the build ran to make the task's data. */
export interface Generator {
  path: string;
  /** The command that ran it, then lines of it that write. */
  lines: string[];
}

const INSTALLER = /^(install|get-|configure$|(gradle|mvn)w$|manage\.py$|build\.sh$|bootstrap|autogen)/;
const WRITES_DATA =
  /\bopen\(.{0,200}['"][wax]b?\+?['"]|\.write_(text|bytes)\(|\.(to_(csv|json|parquet|sql|pickle)|save\w*|dump|executemany|writeFile\w*)\(|\bINSERT INTO\b|\bgit commit\b|\bfopen\(.{0,200}"[wa]/i;
const NO_DATA = /^\/(dev|proc|etc\/(apt|ssh|sudoers|profile|environment|hosts))|(^|\/)\.(bashrc|profile)$|^\d$/;
/** All that tells of a compiled one. */
const NAMED_LIKE_ONE = /^(gen|make|mk|create|seed|populate)/i;
const MOST_QUOTED = 2;

const redirectsToData = (line: string): boolean =>
  line.includes('>') && pathsWrittenBy([line]).some((path) => !NO_DATA.test(path));

async function linesThatMakeData({ path }: ImageFile, bytes: Bytes, pace: Pace): Promise<string[]> {
  const isShell = !/\.(py|[cm]?js|rb|pl|r)$/i.test(path);
  for await (const { data } of piecesOf(bytes, pace)) {
    const code = codeOf({ name: path, text: data.toString() });
    const lines = code.filter((line) => WRITES_DATA.test(line) || (isShell && redirectsToData(line)));
    if (lines.length > 0) return lines;
  }
  return [];
}

export const GENERATORS: Gatherer<Generator[]> = {
  name: 'generators',
  empty: [],
  plan: ({ taskView }) => {
    const programs = (taskView ? programsRunByBuild(taskView) : []).filter(
      ({ file: { path, node } }) =>
        node.exposure === 'readable' && !taskView?.namesItself(path) && !INSTALLER.test(baseName(path)),
    );
    if (programs.length === 0) return undefined;
    return {
      key: programs.map(({ file, command }) => [file.path, file.content.sha256, command]),
      files: programs.map(({ file }) => file),
      gather: async (reader, { signal }) => {
        const found: Generator[] = [];
        const pace = pacer(signal);
        for (const { file, command } of programs) {
          const isText = file.content.kind === 'text';
          const writing = isText ? await linesThatMakeData(file, reader.readNode(file.node), pace) : [];
          const makesData =
            writing.length > 0 || redirectsToData(command) || (!isText && NAMED_LIKE_ONE.test(baseName(file.path)));
          const shown = file.content.secrets ? [] : quotable(writing.map((line) => line.trim())).slice(0, MOST_QUOTED);
          if (makesData) found.push({ path: file.path, lines: [...quotable([`RUN ${command}`]), ...shown] });
        }
        return found;
      },
    };
  },
};
