import { Container } from '../engine/container.js';
import { type EngineImage, inspectImage } from '../engine/images.js';
import { openEngineImage } from '../layers/engine-source.js';
import type { OpenImage } from '../layers/open-image.js';
import type { TargetSpec } from '../model/spec.js';
import { Deadline } from '../model/time.js';
import type { RunContext } from './run-context.js';

async function fromEngine(image: EngineImage, run: RunContext, release: () => Promise<void>): Promise<OpenImage> {
  const { repoDigest, info } = image;
  const { pull, timeout } = run.options;
  const fromRegistry = async (): Promise<OpenImage | undefined> =>
    repoDigest && pull !== 'never'
      ? (await run.registry.open(repoDigest, info.platform, new Deadline(timeout, run.signal)))[0]
      : undefined;
  return openEngineImage(image, { exporter: (await run.engine()).exporter, fromRegistry, release });
}

async function fromContainer(name: string, run: RunContext, signal: AbortSignal): Promise<OpenImage> {
  const { engine } = (await run.engine()).session;
  const details = await new Container(engine, name).inspect(signal);
  const image = await inspectImage(engine, details.Image, signal);
  if (!image) throw new Error(`the image of the container ${name} is gone`);
  // Where the harness chose another user or folder, those are the agent's.
  const { User, WorkingDir, Labels, Healthcheck } = details.Config;
  Object.assign(image.info.config, { User, WorkingDir });
  image.info.notes.container = { Labels, Healthcheck };
  return {
    ...(await fromEngine(image, run, async () => {})),
    running: { container: new Container(engine, details.Id), details },
  };
}

export function sourceOf({ image }: TargetSpec, { options }: RunContext): { scheme: string; location: string } {
  const [, scheme = options.source, location = image] = /^(container|docker-archive|oci):(.*)$/s.exec(image) ?? [];
  return image.startsWith('docker://')
    ? { scheme: 'registry', location: image.slice('docker://'.length) }
    : { scheme, location };
}

/** The images of a target: one, unless it is a file that holds several. */
export async function openImages(spec: TargetSpec, run: RunContext, deadline: Deadline): Promise<OpenImage[]> {
  const { image: name, platform } = spec;
  const { scheme, location } = sourceOf(spec, run);
  if (scheme === 'registry') return run.registry.open(location, platform, deadline);
  if (scheme === 'container') return [await deadline.run((signal) => fromContainer(location, run, signal))];
  if (scheme !== 'engine')
    return run.jobs(() => deadline.run((signal) => run.files.open(scheme, location, platform, signal)));
  const { puller } = await run.engine();
  const image = await puller.acquire(name, platform, deadline);
  return [await fromEngine(image, run, () => puller.release(name, image))];
}
