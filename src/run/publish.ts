import { existsSync } from 'node:fs';
import { inspectImage, loadImage, tagImage } from '../engine/images.js';
import { Deadline } from '../model/time.js';
import { type Destination, keyOf, type Originals } from '../repair/destination.js';
import { dockerArchiveOf, type RepairedImage, writeDockerArchive, writeLayout } from '../repair/write-image.js';
import type { OpenImage } from '../sources/open-image.js';
import type { Services } from './services.js';

/** What `fix` adds to a run. */
export interface RepairJob {
  /** The template of the new names. */
  tag: string;
  dryRun: boolean;
  originals: Originals;
  /** The destinations that the run has written to, by `keyOf`. */
  written: Set<string>;
}

interface Publication {
  destination: Destination;
  parts(): Promise<RepairedImage>;
  original: OpenImage;
  isChanged: boolean;
}

async function toEngine(name: string, { parts, original, isChanged }: Publication, services: Services): Promise<void> {
  const { engine } = (await services.engine()).session;
  const deadline = new Deadline(services.options.timeout, services.signal);
  const { engineId } = original;
  if (engineId && !isChanged) return deadline.run((signal) => tagImage(engine, engineId, name, signal));
  const existing = await deadline.run((signal) => inspectImage(engine, name, signal));
  // An earlier run may have given the original this name as a second one, when it had nothing to repair.
  if (existing && existing.id === engineId && existing.tags.length === 1)
    throw new Error(`${name} is the original's only name`);
  const image = await parts();
  await services.queues.jobs(() =>
    deadline.run((signal) => loadImage(engine, dockerArchiveOf(image, name, image.layersInEngine), signal)),
  );
}

/** Gives an image its new name, whole or not at all. */
export async function publish(publication: Publication, { written }: RepairJob, services: Services): Promise<void> {
  const { destination, parts } = publication;
  const key = keyOf(destination);
  if (written.has(key))
    throw new Error(`another image of this run has become ${destination.text}. Use {name} and {tag} in --tag`);
  written.add(key);
  if (destination.kind === 'engine') return toEngine(destination.name, publication, services);
  const write = destination.kind === 'oci' ? writeLayout : writeDockerArchive;
  const image = await parts();
  const deadline = new Deadline(services.options.timeout, services.signal);
  await services.queues.jobs(() => deadline.run((signal) => write(image, destination.path, destination.name, signal)));
}

/** For `--resume`: whether what an earlier run wrote is still there. */
export async function isPublished(destination: Destination, services: Services): Promise<boolean> {
  if (destination.kind !== 'engine') return existsSync(destination.path);
  const { engine } = (await services.engine()).session;
  const deadline = new Deadline(services.options.timeout, services.signal);
  return (await deadline.run((signal) => inspectImage(engine, destination.name, signal))) !== undefined;
}
