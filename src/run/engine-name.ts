import { isDeepStrictEqual } from 'node:util';
import type { Engine } from '../image/engine/client.js';
import { type EngineImage, inspectImage, loadImage, tagImage } from '../image/engine/images.js';
import type { ImageInfo } from '../image/info.js';
import { spellingsOf } from '../image/reference.js';
import type { OpenImage } from '../image/sources/open-image.js';
import { dockerArchiveOf } from '../repair/archive-file.js';
import { isRepaired } from '../repair/config-file.js';
import type { RepairedImage } from '../repair/repaired-image.js';
import { Deadline } from '../util/time.js';
import type { Services } from './services.js';

/** What is to get a name. */
export interface Candidate {
  original: OpenImage;
  isChanged: boolean;
}

/** The id of an image from elsewhere depends on the store that has it, and an engine adds empty settings to its config. */
function isOriginal(holder: EngineImage, { engineId, info }: OpenImage): boolean {
  if (engineId) return holder.id === engineId;
  const essenceOf = ({ diffIds, config, history }: ImageInfo): unknown[] => [
    diffIds,
    Object.fromEntries(Object.entries(config).filter(([, value]) => value)),
    history.map(({ createdBy, comment }) => [createdBy, comment]),
  ];
  return holder.info.imageId === info.imageId || isDeepStrictEqual(essenceOf(holder.info), essenceOf(info));
}

/** A name in the engine that `fix` is to give. */
export class EngineName {
  constructor(
    private readonly name: string,
    private readonly services: Services,
  ) {}

  /** The image that has the name now. */
  holder(): Promise<EngineImage | undefined> {
    return this.ask((engine, signal) => inspectImage(engine, this.name, signal));
  }

  /** Throws where the name is another image's, and fix did not give it. */
  async checkFree(holder: EngineImage | undefined, { original, isChanged }: Candidate, force: boolean): Promise<void> {
    if (!holder) return;
    const { name } = this;
    const namesOriginal = isOriginal(holder, original);
    if (namesOriginal && !isChanged) return;
    if (holder.id === original.engineId && holder.tags.length === 1)
      throw new Error(`${name} is the original's only name`);
    if (force || (isRepaired(holder.info) && !namesOriginal) || (await this.services.cache.read(this.recordOf(holder))))
      return;
    throw new Error(
      `${name} is ${namesOriginal ? 'a name of the original' : 'an image that fix did not write'}. --force takes the name`,
    );
  }

  async give(candidate: Candidate, parts: () => Promise<RepairedImage>, force: boolean): Promise<void> {
    const { name, services } = this;
    const { original, isChanged } = candidate;
    const before = await this.holder();
    await this.checkFree(before, candidate, force);
    const { engineId } = original;
    if (!isChanged && before && isOriginal(before, original)) return;
    if (!isChanged && engineId) await this.ask((engine, signal) => tagImage(engine, engineId, name, signal));
    else {
      const image = await parts();
      await services.queues.jobs(() =>
        this.ask((engine, signal) => loadImage(engine, dockerArchiveOf(image, name, image.layersInEngine), signal)),
      );
    }
    const unmarked = !isChanged && (await this.holder());
    if (unmarked) await services.cache.write(this.recordOf(unmarked), [true]);
  }

  /** An image that passes as it is keeps its id and so has no mark. The cache remembers that fix gave it the name. */
  private recordOf({ id }: EngineImage): unknown[] {
    return ['named by fix', spellingsOf(this.name)[0], id];
  }

  private async ask<T>(call: (engine: Engine, signal: AbortSignal) => Promise<T>): Promise<T> {
    const { services } = this;
    const { engine } = (await services.engine()).session;
    return new Deadline(services.options.timeout, services.signal).run((signal) => call(engine, signal));
  }
}
