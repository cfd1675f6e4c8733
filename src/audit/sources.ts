import { Container } from '../engine/container.js';
import { type EngineImage, inspectImage } from '../engine/images.js';
import { openEngineImage } from '../layers/engine-source.js';
import type { OpenImage } from '../layers/open-image.js';
import type { BuildPlan, TargetSpec } from '../model/spec.js';
import { Deadline } from '../model/time.js';
import type { Options } from './options.js';
import type { RunContext } from './run-context.js';

interface EngineRequest {
  platform?: string;
  /** An image that was just built is in no registry. */
  isBuilt?: boolean;
  deadline: Deadline;
  release(): Promise<void>;
}

async function fromEngine(image: EngineImage, run: RunContext, request: EngineRequest): Promise<OpenImage> {
  const { repoDigest, info } = image;
  const { pull, timeout } = run.options;
  const { exporter, session } = await run.engine();
  const platform = info.platform || request.platform;
  const fromRegistry = async (): Promise<OpenImage | undefined> =>
    repoDigest && pull !== 'never' && !request.isBuilt
      ? (await run.registry.open(repoDigest, platform, new Deadline(timeout, run.signal)))[0]
      : undefined;
  return openEngineImage(image, { ...request, platform, session, exporter, fromRegistry });
}

async function fromContainer(name: string, run: RunContext, deadline: Deadline): Promise<OpenImage> {
  const { engine } = (await run.engine()).session;
  const details = await deadline.run((signal) => new Container(engine, name).inspect(signal));
  const { platform } = details;
  const image = await deadline.run((signal) => inspectImage(engine, details.Image, signal, platform));
  if (!image) throw new Error(`the image of the container ${name} is gone`);
  const opened = await fromEngine(image, run, { platform, deadline, release: async () => {} });
  // Where the harness chose another user or folder, those are the agent's.
  const { User, WorkingDir, Labels, Healthcheck } = details.Config;
  Object.assign(opened.info.config, { User, WorkingDir });
  opened.info.notes.container = { Labels, Healthcheck };
  return { ...opened, running: { container: new Container(engine, details.Id), details } };
}

async function fromBuild(spec: TargetSpec, id: string, run: RunContext, deadline: Deadline): Promise<OpenImage> {
  const { session } = await run.engine();
  const { platform } = spec;
  const release = async (): Promise<void> => {
    if (run.options.removeBuilt && !(await session.remove('images', spec.image)))
      run.warn(`could not remove ${spec.image}`);
  };
  // By its id, since another run may have moved the tag.
  const image = await deadline.run((signal) => inspectImage(session.engine, id, signal, platform));
  if (!image) throw new Error('the image that was just built is gone');
  return fromEngine(image, run, { platform, isBuilt: true, deadline, release });
}

export function sourceOf({ image, build }: TargetSpec, { source }: Options): { scheme: string; location: string } {
  const [, scheme = build ? 'engine' : source, location = image] =
    /^(container|docker-archive|oci):(.*)$/s.exec(image) ?? [];
  return image.startsWith('docker://')
    ? { scheme: 'registry', location: image.slice('docker://'.length) }
    : { scheme, location };
}

/** Returns the image's id. */
export async function buildImage(spec: TargetSpec, plan: BuildPlan, run: RunContext): Promise<string> {
  const { builder } = await run.engine();
  const id = run.redactor.text(spec.id);
  return builder.build({ plan, tag: spec.image, platform: spec.platform }, (state) =>
    run.options.onBuild?.({ id, state }),
  );
}

/** The images of a target: one, unless it is a file that holds several. `builtId` is what `buildImage` gave. */
export async function openImages(
  spec: TargetSpec,
  run: RunContext,
  deadline: Deadline,
  builtId?: string,
): Promise<OpenImage[]> {
  const { image: name, platform } = spec;
  if (builtId) return [await fromBuild(spec, builtId, run, deadline)];
  const { scheme, location } = sourceOf(spec, run.options);
  if (scheme === 'registry') return run.registry.open(location, platform, deadline);
  if (scheme === 'container') return [await fromContainer(location, run, deadline)];
  if (scheme !== 'engine')
    return run.jobs(() => deadline.run((signal) => run.files.open(scheme, location, platform, signal)));
  const { puller } = await run.engine();
  const image = await puller.acquire(name, platform, deadline);
  return [await fromEngine(image, run, { platform, deadline, release: () => puller.release(name, image) })];
}
