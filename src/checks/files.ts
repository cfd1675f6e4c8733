import type { RepositoryFacts } from '../facts/git/facts.js';
import type { FileNode } from '../facts/view/file-tree.js';
import { holdsSecret, UNKNOWN_OWNER } from '../scan/entry.js';
import type { Severity } from '../task/policy.js';
import { isWithin, outerPath } from '../util/paths.js';
import type { OffLimits } from './check.js';
import type { Draft, Redacted } from './draft.js';
import type { Finding } from './finding.js';

export type Location = Pick<Draft, 'place' | 'path' | 'exposure' | 'layer' | 'file' | 'sha256' | 'aliases'>;

/** The identity of a finding that rests on a name or a hint. Once known or allowed, it must not excuse a real one there. */
export const SUSPICION = 'suspicion';

export const REBUILD_ADVICE =
  'Deleting refs is not enough. In the step that fetches the code, put a branch on the base commit, copy it with ' +
  '`git clone --no-local --single-branch --branch BRANCH`, and delete the original. Then check that the build still finds the tags it reads.';

/** Where a folder is, by a file in it or by its repository. */
export function locateFolder({ exposure, layer }: FileNode | RepositoryFacts, path: string): Location {
  return { place: 'file', path, exposure, layer };
}

/** The part of a finding that says where it is. `path` may lead into an archive, or through a symlink. */
export function locate(node: FileNode, path = node.path): Location {
  const { type, size, mode, uid, gid, content } = node.entry;
  return {
    ...locateFolder(node, path),
    aliases: path === node.path ? undefined : [node.path],
    sha256: content?.sha256,
    file: {
      type: content?.kind ?? type,
      size,
      mode: mode.toString(8).padStart(4, '0'),
      owner: uid === UNKNOWN_OWNER ? 'unknown' : `${uid}:${gid}`,
      // The hash of a file that is little more than a password would give the password away.
      sha256: content && !holdsSecret(content) ? content.sha256 : undefined,
    },
  };
}

/** `path` is the file's own, or that of a folder above it. */
export const locateAt = (node: FileNode, path: string): Location =>
  path === node.path ? locate(node) : locateFolder(node, path);

/** An answer is an error only where the agent can get at it. */
export function severityByExposure({ exposure }: Pick<Finding, 'exposure'>): Severity {
  return exposure === 'readable' ? 'error' : 'warning';
}

export function removalAdvice({ exposure, isCopiedIn }: Pick<Redacted<unknown>, 'exposure' | 'isCopiedIn'>): string {
  if (isCopiedIn)
    return 'It came with a COPY or ADD: take it out of that line, or list it in .dockerignore if a whole folder is copied. Deleting it in a later step leaves it in the image.';
  return exposure === 'lower-layer'
    ? 'Deleting it in a later step leaves it in the image: remove it in the step that adds it, or use a multi-stage build.'
    : 'Keep it out of the image, or remove it in the same step that makes it.';
}

/** The files of these findings are off limits. A suspicion stays a warning, and what the task gives is none. */
export function atFindings(
  findings: (Pick<Draft, 'path' | 'identity' | 'exposure'> & Partial<Pick<Draft, 'severity'>>)[],
): OffLimits {
  const places = findings.flatMap(({ path, identity, severity, exposure }) => {
    if (!path || severity === 'note') return [];
    const isSuspicion = identity === SUSPICION || (severity === 'warning' && exposure === 'readable');
    return { path: outerPath(path), severity: isSuspicion ? ('warning' as const) : ('error' as const) };
  });
  return (paths) => places.filter(({ path }) => paths.some((each) => isWithin(each, path)));
}
