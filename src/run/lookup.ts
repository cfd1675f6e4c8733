import { Engine, NoEngineError } from '../image/engine/client.js';
import { Container } from '../image/engine/container.js';
import { inspectImage } from '../image/engine/images.js';
import { parseReference } from '../image/reference.js';
import { Registries } from '../image/registry/client.js';
import { isNoSuchImage } from '../image/registry/refusals.js';
import { FileSource, splitSelector } from '../image/sources/file-source.js';
import { ScanPool } from '../scan/pool.js';
import type { ImageLookup } from '../task/targets/resolve.js';
import type { TargetSpec } from '../task/targets/to-task.js';
import { messageOf } from '../util/errors.js';
import { Deadline } from '../util/time.js';
import { sourceOf } from './open-target.js';
import type { Options } from './options.js';
import { createQueues, THREADS } from './scheduler.js';

type Contents = Awaited<ReturnType<ImageLookup['contentsOf']>>;

const PATIENCE = 30_000;

/** Answers what planning needs to know about names. It connects only when asked. */
export class NameLookup implements ImageLookup {
  private engine?: Promise<Engine>;
  private readonly contents = new Map<string, Promise<Contents>>();
  private readonly pool: ScanPool;
  private readonly registries: Registries;

  constructor(private readonly options: Options) {
    this.registries = new Registries(options.registryMirror);
    this.pool = new ScanPool({ values: [], needleSets: [] }, THREADS, createQueues(options).threads);
  }

  /**
   * Nothing is pulled to find out: a stranger's image of that name would be audited in place of the task.
   * Only a clear answer counts as no, or a failure would have the folder pass in place of the image.
   */
  async exists(name: string): Promise<boolean> {
    try {
      return await this.timed(PATIENCE, (signal) =>
        this.options.source === 'registry' ? this.isInRegistry(name, signal) : this.isInEngine(name, signal),
      );
    } catch (error) {
      this.options.signal?.throwIfAborted();
      throw new Error(`cannot tell whether "${name}" is an image: ${messageOf(error)}. For the path, write ./${name}`);
    }
  }

  async contentsOf(spec: TargetSpec): Promise<Contents> {
    const { scheme, location } = sourceOf(spec, this.options);
    const isId = scheme === 'engine' && /^(sha256:)?[0-9a-f]{12,64}$/.test(location);
    if (scheme === 'registry' || (scheme === 'engine' && !isId)) return [];
    const key = [scheme, location, spec.platform].join(' ');
    const contents =
      this.contents.get(key) ??
      this.timed(this.options.timeout, (signal) =>
        isId || scheme === 'container'
          ? this.inEngine(scheme, location, signal)
          : this.inFile(scheme, location, spec.platform, signal),
      );
    this.contents.set(key, contents);
    return contents;
  }

  async close(): Promise<void> {
    (await this.engine?.catch(() => undefined))?.close();
    await this.pool.close();
    await this.registries.close();
  }

  private async isInRegistry(name: string, signal: AbortSignal): Promise<boolean> {
    const reference = parseReference(name);
    try {
      await this.registries.repository(reference).describe(reference.version, signal);
      return true;
    } catch (error) {
      if (isNoSuchImage(error, reference.registry)) return false;
      throw error;
    }
  }

  private async isInEngine(name: string, signal: AbortSignal): Promise<boolean> {
    try {
      return (await inspectImage(await this.connect(signal), name, signal)) !== undefined;
    } catch (error) {
      if (error instanceof NoEngineError) return false;
      throw error;
    }
  }

  private async inEngine(scheme: string, location: string, signal: AbortSignal): Promise<Contents> {
    const engine = await this.connect(signal);
    const id = scheme === 'container' ? (await new Container(engine, location).inspect(signal)).Image : location;
    return [{ tags: (await inspectImage(engine, id, signal))?.tags ?? [] }];
  }

  private async inFile(
    scheme: string,
    location: string,
    platform: string | undefined,
    signal: AbortSignal,
  ): Promise<Contents> {
    const images = await new FileSource(this.pool).open(scheme, location, platform, signal);
    await Promise.all(images.map((image) => image.close()));
    const [path] = splitSelector(location);
    return images.map(({ tags, name = '' }) => ({
      tags,
      member: images.length > 1 ? { name, image: `${scheme}:${path}:${name}` } : undefined,
    }));
  }

  private connect(signal: AbortSignal): Promise<Engine> {
    this.engine ??= Engine.connect(this.options.host, PATIENCE, signal);
    return this.engine;
  }

  private timed<T>(limit: number, step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return new Deadline(limit, this.options.signal).run(step);
  }
}
