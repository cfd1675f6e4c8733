import { Container } from '../image/engine/container.js';
import { type EngineImage, inspectImage } from '../image/engine/images.js';
import { parseTarget, type Scheme } from '../image/reference.js';
import { openEngineImage } from '../image/sources/engine-source.js';
import type { OpenImage } from '../image/sources/open-image.js';
import { hostAccessOf } from '../sandbox/host-access.js';
import type { Service } from '../task/task.js';
import { lazily } from '../util/shared.js';
import { Deadline } from '../util/time.js';
import type { Options } from './options.js';
import type { Services } from './services.js';

/** What a target stands for now. Exactly one of its functions is to be called. */
export interface FoundImages {
  /** Names their content. A file has none, since it has to be verified each time. */
  identity?: unknown;
  open(): Promise<OpenImage[]>;
  leave?(): Promise<void>;
}

interface EngineRequest {
  platform?: string;
  /** An image that was just built is in no registry. */
  isBuilt?: boolean;
  deadline: Deadline;
  release(): Promise<void>;
}

export function sourceOf(
  { image, isBuilt }: Pick<Service, 'image' | 'isBuilt'>,
  { source }: Pick<Options, 'source'>,
): { scheme: Scheme | 'engine'; location: string } {
  const { scheme = isBuilt ? 'engine' : source, location } = parseTarget(image);
  return { scheme, location };
}

async function inEngine(image: EngineImage, request: EngineRequest, services: Services): Promise<FoundImages> {
  const { options, signal, sources } = services;
  const { exporter, session, storage } = await services.engine();
  const platform = image.info.platform || request.platform;
  // Podman gives an image that it built a digest under `localhost/`.
  const name =
    options.pull === 'never' || request.isBuilt || image.repoDigest?.startsWith('localhost/')
      ? undefined
      : image.repoDigest;
  const registry = name
    ? {
        image: async () => (await sources.registry.open(name, platform, new Deadline(options.timeout, signal)))[0],
        attestations: () => sources.registry.attestations(name, platform),
      }
    : undefined;
  const inStorage = lazily(() => storage.find(image, platform, services.pool));
  return {
    identity: [image.id, image.info, image.attestations],
    open: async () => [await openEngineImage(image, { ...request, platform, session, inStorage, exporter, registry })],
    leave: request.release,
  };
}

async function openContainer(name: string, deadline: Deadline, services: Services): Promise<OpenImage[]> {
  const { engine } = (await services.engine()).session;
  const details = await deadline.run((signal) => new Container(engine, name).inspect(signal));
  const { platform } = details;
  const image = await deadline.run((signal) => inspectImage(engine, details.Image, signal, platform));
  if (!image) throw new Error(`the image of the container ${name} is gone`);
  const found = await inEngine(image, { platform, deadline, release: async () => {} }, services);
  return (await found.open()).map((opened) => {
    // Where the harness chose another user or folder, those are the agent's.
    const { User, WorkingDir, Labels, Healthcheck } = details.Config;
    Object.assign(opened.info.config, { User, WorkingDir });
    opened.info.notes.container = { Labels, Healthcheck };
    const hostAccess = hostAccessOf(details, engine.address);
    return { ...opened, running: { container: new Container(engine, details.Id), details, hostAccess } };
  });
}

async function findBuilt(service: Service, id: string, deadline: Deadline, services: Services): Promise<FoundImages> {
  const { session } = await services.engine();
  const { platform } = service;
  const release = async (): Promise<void> => {
    if (services.options.removeBuilt && !(await session.remove('images', service.image)))
      session.warn(`could not remove ${service.image}`);
  };
  // By its id, since another run may have moved the tag.
  const image = await deadline.run((signal) => inspectImage(session.engine, id, signal, platform));
  if (!image) throw new Error('the image that was just built is gone');
  return inEngine(image, { platform, isBuilt: true, deadline, release }, services);
}

/** Returns the image's id. Undefined for a service that the run does not build. */
export async function buildImage(
  { isBuilt, recipe: plan, image: tag, platform }: Service,
  name: string,
  { engine, secrets, options }: Services,
): Promise<string | undefined> {
  if (!isBuilt || !plan) return undefined;
  const { builder } = await engine();
  const id = secrets.redactor.text(name);
  return builder.build({ plan, tag, platform }, (state) => options.onBuild?.({ id, state }));
}

/** The images of a service: one, unless it is a file that holds several. `builtId` is what `buildImage` gave. */
export async function findImages(
  service: Service,
  deadline: Deadline,
  services: Services,
  { builtId, source = services.options.source }: { builtId?: string; source?: Options['source'] } = {},
): Promise<FoundImages> {
  const { image: name, platform } = service;
  const { sources, queues } = services;
  if (builtId) return findBuilt(service, builtId, deadline, services);
  const { scheme, location } = sourceOf(service, { source });
  if (scheme === 'registry') {
    const pinned = await sources.registry.pin(location, deadline);
    return { identity: pinned.digest, open: () => pinned.open(platform, deadline) };
  }
  if (scheme === 'container') return { open: () => openContainer(location, deadline, services) };
  if (scheme !== 'engine')
    return {
      open: () => queues.jobs(() => deadline.run((signal) => sources.files.open(scheme, location, platform, signal))),
    };
  const { puller } = await services.engine();
  const image = await puller.acquire(name, platform, deadline);
  return inEngine(image, { platform, deadline, release: () => puller.release(name, image) }, services);
}
