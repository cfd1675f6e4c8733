import { createHash } from 'node:crypto';
import type { Container } from '../image/engine/container.js';
import { readChanges, readMounts } from '../sandbox/changes.js';
import { ContainerReader } from '../sandbox/container-reader.js';
import type { ProbeContext } from '../sandbox/context.js';
import type { Bytes } from '../scan/bytes.js';
import type { ContentKind } from '../scan/entry.js';
import type { Collected } from '../util/gaps.js';
import type { Ending } from './commands.js';

/** A file that the solution left. */
export interface Written {
  path: string;
  size: number;
  kind: ContentKind;
  isExecutable: boolean;
  sha256: string;
  /** The hashes of the files that differ from it by a final newline, with what makes them equal. */
  nearly: [sha256: string, ending: Ending][];
}

const NEWLINE = Buffer.from('\n');
/** What installing a package leaves. It can be large, and no test asks for it. */
const CACHES = ['/var/cache', '/var/lib/apt', '/var/lib/dpkg', '/root/.cache', '/root/.npm'];

export function nearlyEqualHashes(bytes: Bytes): Written['nearly'] {
  const hash = createHash('sha256');
  bytes.slice(0, bytes.size - 1).forEachChunk((chunk) => hash.update(chunk));
  const shorter = hash.copy().digest('hex');
  const last = bytes.read(bytes.size - 1);
  const longer: Written['nearly'] = [[hash.update(last).update(NEWLINE).digest('hex'), 'drop-newline']];
  return last.equals(NEWLINE) ? [[shorter, 'add-newline'], ...longer] : longer;
}

/** The files in which a container may differ from its image, and all that is in its volumes. */
export async function readWritten(
  container: Container,
  harnessFolders: string[],
  context: ProbeContext,
): Promise<Collected<Written[]>> {
  const { toolbox, signal } = context;
  const reader = new ContainerReader(container, 'root', context);
  const skipped = [toolbox.folder, ...harnessFolders, ...CACHES];
  const volumes = await readMounts(reader, await container.inspect(signal), skipped);
  await readChanges(reader, [...skipped, ...volumes], signal);
  const written = reader.files.subtrees.flatMap(({ entries, tar }) =>
    entries.flatMap(({ path, size, mode, offset, content }): Written[] => {
      if (!content) return [];
      const { kind, sha256 } = content;
      const nearly = kind === 'text' ? nearlyEqualHashes(tar.slice(offset, size)) : [];
      return [{ path, size, kind, isExecutable: (mode & 0o100) !== 0, sha256, nearly }];
    }),
  );
  return reader.gaps.with(written);
}
