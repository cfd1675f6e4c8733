import { Ownership } from '../image/engine/ownership.js';
import { isOwnArchive, writeDockerArchive } from '../repair/archive-file.js';
import { type Destination, keyOf, type RepairJob } from '../repair/destination.js';
import { hasOwnImage, writeLayout } from '../repair/layout-folder.js';
import type { RepairedImage } from '../repair/repaired-image.js';
import { Deadline } from '../util/time.js';
import { type Candidate, EngineName } from './engine-name.js';
import type { Services } from './services.js';

interface Publication extends Candidate {
  destination: Destination;
  parts(): Promise<RepairedImage>;
}

/** Throws before the work of a rewrite where the engine's name may not be taken. */
export async function checkEngineName(
  destination: Destination,
  candidate: Candidate,
  { dryRun, force }: RepairJob,
  services: Services,
): Promise<void> {
  if (destination.kind !== 'engine') return;
  const name = new EngineName(destination.name, services);
  // A dry run of an archive needs no engine.
  const holder = await (dryRun ? name.holder().catch(() => undefined) : name.holder());
  await name.checkFree(holder, candidate, force);
}

/** Gives an image its new name, whole or not at all. */
export async function publish(
  { destination, parts, ...candidate }: Publication,
  { written, force }: RepairJob,
  services: Services,
): Promise<void> {
  const key = keyOf(destination);
  if (written.has(key))
    throw new Error(`another image of this run has become ${destination.text}. Use {name} and {tag} in --tag`);
  written.add(key);
  if (destination.kind === 'engine') return new EngineName(destination.name, services).give(candidate, parts, force);
  const write = destination.kind === 'oci' ? writeLayout : writeDockerArchive;
  const image = await parts();
  const { timeout } = services.options;
  const [owner, deadline] = [new Ownership(timeout), new Deadline(timeout, services.signal)];
  await services.queues.jobs(() => deadline.run((signal) => write(image, destination, { owner, signal, force })));
}

/** For `--resume`: whether what an earlier run wrote is still there. */
export async function isPublished(destination: Destination, services: Services): Promise<boolean> {
  if (destination.kind === 'engine') return (await new EngineName(destination.name, services).holder()) !== undefined;
  return destination.kind === 'oci' ? hasOwnImage(destination) : isOwnArchive(destination.path);
}
