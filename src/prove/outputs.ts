import { createHash } from 'node:crypto';
import { valuesOfOutput } from '../facts/answers/values.js';
import type { Written } from '../facts/step-run.js';
import type { Container } from '../image/engine/container.js';
import { readChanges, readMounts } from '../sandbox/changes.js';
import { ContainerReader } from '../sandbox/container-reader.js';
import type { ProbeContext } from '../sandbox/context.js';
import type { Bytes } from '../scan/bytes.js';
import type { Content, Entry } from '../scan/entry.js';
import type { Collected } from '../util/gaps.js';

const NEWLINE = Buffer.from('\n');
/** What installing a package leaves. It can be large, and no test asks for it. */
const CACHES = ['/var/cache', '/var/lib/apt', '/var/lib/dpkg', '/root/.cache', '/root/.npm'];

/** The values of a longer output are not looked for. */
const LONGEST_FOR_VALUES = 256 * 1024;

function nearlyEqualHashes(bytes: Bytes): Written['nearly'] {
  const hash = createHash('sha256');
  bytes.slice(0, bytes.size - 1).forEachChunk((chunk) => hash.update(chunk));
  const shorter = hash.copy().digest('hex');
  const last = bytes.read(bytes.size - 1);
  const longer: Written['nearly'] = [[hash.update(last).update(NEWLINE).digest('hex'), 'drop-newline']];
  return last.equals(NEWLINE) ? [[shorter, 'add-newline'], ...longer] : longer;
}

export function describeWritten(
  { path, size, mode }: Entry,
  { kind, sha256, secrets }: Content,
  bytes: Bytes,
): Written {
  const isText = kind === 'text';
  const text = isText && !secrets && size <= LONGEST_FOR_VALUES ? bytes.read().toString() : undefined;
  const ofText = text && { values: valuesOfOutput(text), lines: text.trimEnd().split('\n').length };
  return {
    path,
    size,
    kind,
    isExecutable: (mode & 0o100) !== 0,
    sha256,
    nearly: isText ? nearlyEqualHashes(bytes) : [],
    ...ofText,
  };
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
    entries.flatMap((entry) =>
      entry.content ? describeWritten(entry, entry.content, tar.slice(entry.offset, entry.size)) : [],
    ),
  );
  return reader.gaps.with(written);
}
