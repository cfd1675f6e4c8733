import type { Draft } from '../model/draft.js';
import { UNKNOWN_OWNER, withMembers } from '../model/entry.js';
import type { Severity } from '../model/report.js';
import type { FileNode } from '../tree/file-tree.js';
import type { Item } from '../tree/view.js';

type Location = Pick<Draft, 'place' | 'path' | 'exposure' | 'layer' | 'file' | 'sha256' | 'aliases'>;

/** The part of a finding that says where it is. `path` may lead into an archive, or through a symlink. */
export function locate(node: FileNode, path = node.path): Location {
  const { type, size, mode, uid, gid, content } = node.entry;
  // The hash of a file that is little more than a password would give the password away.
  const isSensitive =
    content && [...withMembers({ path, size, content })].some((each) => each.content.secrets || each.content.found);
  return {
    place: 'file',
    path,
    aliases: path === node.path ? undefined : [node.path],
    exposure: node.exposure,
    layer: node.layer,
    sha256: content?.sha256,
    file: {
      type: content?.kind ?? type,
      size,
      mode: mode.toString(8).padStart(4, '0'),
      owner: uid === UNKNOWN_OWNER ? 'unknown' : `${uid}:${gid}`,
      sha256: isSensitive ? undefined : content?.sha256,
    },
  };
}

/** An answer is an error only where the agent can get at it. */
export function severityByExposure({ node }: Pick<Item, 'node'>): Severity {
  return node.exposure === 'readable' ? 'error' : 'warning';
}

export function removalAdvice(node: FileNode): string {
  if (node.exposure === 'lower-layer') {
    return 'Deleting it in a later step leaves it in the image: remove it in the step that adds it, or use a multi-stage build.';
  }
  return 'Keep it out of the image, or remove it in the same step that makes it.';
}

/** The identity of a finding that rests on a name or a hint. Once known or allowed, it must not excuse a real one there. */
export const SUSPICION = 'suspicion';
