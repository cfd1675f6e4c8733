import { loadIntoEngine } from '../image/sources/load.js';
import type { Probe } from '../sandbox/context.js';
import type { Member, SandboxConfig } from '../sandbox/sandbox.js';
import type { Service } from '../task/task.js';
import type { Queue } from '../util/queue.js';
import type { ImageWork } from './image-work.js';
import type { Services } from './services.js';

/** A task whose images are all in the engine. */
export interface Startable extends SandboxConfig {
  /** Also those of its verifiers. */
  members: Map<Service, Member>;
}

interface Turn {
  queue: Queue;
  /** Called once the engine needs no more of the layers. */
  onLoaded?(): Promise<void>;
}

/** Gives `use` what a sandbox needs. An image from a file or a registry is in the engine only for that long. */
export async function inEngine<T>(
  work: ImageWork,
  services: Services,
  { queue, onLoaded }: Turn,
  use: (startable: Startable) => Promise<T>,
): Promise<T> {
  const { task, image, layers, spool, deadline } = work;
  const { options, queues, pool, signal } = services;
  const { session, toolbox } = await services.engine();
  const probe: Probe = (step) =>
    queues.jobs(() => deadline.run((own) => step({ session, toolbox, pool, spool, signal: own })));
  const configFile = image.engineId ? undefined : image.configFile;
  const tars = configFile ? await layers.fetchForLoad() : [];
  if (!configFile) await onLoaded?.();
  return queue(async () => {
    const loadedId =
      configFile && (await probe((context) => loadIntoEngine(configFile, tars, session, context.signal)));
    try {
      if (loadedId) await onLoaded?.();
      const { service } = task.agent;
      const own = work.mounts.filter(({ kind, name }) =>
        service.mounts.some((each) => each.kind === kind && each.name === name),
      );
      const members = new Map(
        [{ service, image, mounts: own }, ...work.others].map((each): [Service, Member] => {
          const { info, engineId } = each.image;
          const imageId = (each.image === image && loadedId) || (engineId ?? info.imageId);
          return [each.service, { service: each.service, info, imageId, mounts: each.mounts }];
        }),
      );
      const [main, ...sideCars] = task.services.flatMap((each) => members.get(each) ?? []);
      return await use({ main: main as Member, sideCars, members, session, probe, timeout: options.timeout, signal });
    } finally {
      if (loadedId) await session.remove('images', loadedId);
    }
  });
}
