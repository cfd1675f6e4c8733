import type { Finding } from '../checks/finding.js';
import { answerLikePart } from '../facts/guesses.js';
import { safeJson } from '../report/formats/escape.js';
import type { ImageReport, Report } from '../report/report.js';
import { literalGlob } from '../util/glob.js';
import { ancestorsOf, isWithin, outerPath } from '../util/paths.js';
import { groupBy, plural, sortedBy } from '../util/text.js';

interface Leftover {
  path: string;
  finding: Finding;
  id: string;
}

/** What may be an answer, though nobody has said yet what the answers are. */
const SUSPECT_TYPES = ['elf', 'patch', 'archive', 'git-pack', 'pyc', 'symlink'];
const SUSPECT_NAME = /\/(\.git\/|\.env|tests?\/|test_)|\\x|\[redacted\]/;
const MOST_FILES_NAMED = 5;

function sortLeftovers(images: ImageReport[]): { harmless: Leftover[]; refused: string[] } {
  const all = images.flatMap(({ id, findings }) =>
    findings.flatMap((finding) => (finding.path ? { id, finding, path: finding.path } : [])),
  );
  const flagged = new Set(
    all.filter(({ finding }) => finding.check !== 'unexpected-file').map(({ path }) => outerPath(path)),
  );
  const leftovers = all.filter(({ finding }) => finding.check === 'unexpected-file');
  const isSuspect = ({ path, finding }: Leftover): boolean =>
    [path, ...ancestorsOf(path)].some((each) => flagged.has(each)) ||
    SUSPECT_TYPES.includes(finding.file?.type ?? '') ||
    SUSPECT_NAME.test(path) ||
    answerLikePart(path) !== undefined;
  const refused = new Set(leftovers.filter(isSuspect).map(({ path }) => path));
  return { harmless: leftovers.filter(({ path }) => !refused.has(path)), refused: [...refused].sort() };
}

function allowEntries(harmless: Leftover[], refused: string[], imageCount: number): object[] {
  const entryFor = (path: string, some: Leftover[], sha256?: string): object => {
    const ids = [...new Set(some.map(({ id }) => id))];
    return {
      path,
      sha256,
      images: ids.length <= 3 && ids.length < imageCount ? ids : undefined,
      reason: `seen in ${plural(ids.length, 'image')}`,
    };
  };
  const folderOf = ({ path }: Leftover): string => /^(\/var\/tmp|\/dev\/shm|\/[^/]+)\/[^/]+/.exec(path)?.[0] ?? path;
  return [
    ...groupBy(
      sortedBy(harmless, ({ path }) => path),
      folderOf,
    ),
  ].flatMap(([folder, inFolder]) => {
    const byPath = groupBy(inFolder, ({ path }) => path);
    if (byPath.size > MOST_FILES_NAMED && !refused.some((path) => isWithin(path, folder)))
      return entryFor(`${literalGlob(folder)}/**`, inFolder);
    return Array.from(byPath, ([path, some]) => {
      // A file from a layer is pinned to its bytes. One made at start-up may differ each time.
      const hashes = new Set(some.map(({ finding }) => finding.layer && finding.file?.sha256));
      return entryFor(literalGlob(path), some, hashes.size === 1 ? [...hashes][0] : undefined);
    });
  });
}

/**
 * A commented config from the report of an audit whose `allowEnv` was empty, so that it names every variable.
 * It allows no file that another check flagged or that could be an answer, and no variable with a secret.
 */
export function starterConfig(
  { images }: Report,
  settings: Record<string, unknown>,
  listed: unknown[],
  allowedByFlag: string[] = [],
): string {
  const { harmless, refused } = sortLeftovers(images);
  const variables = images.flatMap(({ findings }) => findings.filter(({ place }) => place === 'env'));
  const flagged = new Set(variables.filter(({ check }) => check !== 'unexpected-env').map(({ name }) => name));
  const allowEnv = [...new Set(variables.map(({ name }) => name))]
    .filter((name) => /^\w[\w.]*$/.test(name ?? '') && !flagged.has(name))
    .sort();
  const lines = [
    '// Settings for audit-cleanroom. `audit-cleanroom checks` explains what each check does with them.',
    ...Object.entries(settings).flatMap(([key, value]) => (value === undefined ? [] : `"${key}": ${safeJson(value)},`)),
    ...(settings.user || settings.preset
      ? []
      : ["// Whom the agent runs as, if not the image's USER:", '// "user": "agent",']),
    '',
    '// Files that are in /tmp, /var/tmp or /dev/shm today. Check that each belongs there, and say why.',
    '"allow": [',
    ...allowEntries(harmless, refused, images.length).map((entry) => `  ${safeJson(entry)},`),
    '],',
    ...(refused.length > 0
      ? [
          '',
          `// Not allowed, as they are or could be a secret or an answer: ${plural(refused.length, 'file')}. The audit lists them.`,
        ]
      : []),
    '',
    '// Any other variable fails.',
    `"allowEnv": ${safeJson([...allowedByFlag, ...allowEnv])},`,
    ...(listed.length > 0
      ? [
          '',
          '// Give each its "patch", "testPatch" or "answers", and copies of those are found under any name.',
          '"images": [',
          ...listed.map((entry) => `  ${safeJson(entry)},`),
          '],',
        ]
      : []),
  ];
  return `{\n${lines.map((line) => line && `  ${line}`).join('\n')}\n}\n`;
}
