import type { Queue } from '../../util/queue.js';
import type { Deadline } from '../../util/time.js';
import { samePlatform } from '../info.js';
import { parseReference } from '../reference.js';
import { PullLimitError } from '../registry/refusals.js';
import { type EngineImage, inspectImage, pullImage } from './images.js';
import type { Session } from './session.js';

interface PullOptions {
  pull: 'missing' | 'always' | 'never';
  removePulled: boolean;
}

/** Finished images that stay a little longer, each for a different base, so that the base is pulled once. */
const KEPT_BASES = 3;

/** Gets images into the engine and, where asked, out again. Only a name that this run brought is ever removed. */
export class Puller {
  private readonly pulls = new Map<string, Promise<void>>();
  private readonly brought = new Set<string>();
  private readonly users = new Map<string, number>();
  /** The engine has its own mirrors and its own address, so these are not the limits of direct reads. */
  private readonly pullLimits = new Map<string, PullLimitError>();
  private kept: { name: string; base: string }[] = [];

  constructor(
    private readonly session: Session,
    private readonly options: PullOptions,
    private readonly queue: Queue,
  ) {}

  /** Each call that succeeds is followed by one `release`. */
  async acquire(name: string, platform: string | undefined, deadline: Deadline): Promise<EngineImage> {
    const { engine } = this.session;
    const { pull } = this.options;
    // Where the engine does not tell the platform, whoever reads the image checks it.
    const fits = ({ info }: EngineImage): boolean =>
      !platform || !info.platform || samePlatform(platform, info.platform);
    this.users.set(name, (this.users.get(name) ?? 0) + 1);
    let image = await deadline.run((signal) => inspectImage(engine, name, signal, platform));
    const isId = /^(sha256:)?[0-9a-f]{64}$|^sha256:/.test(name) || image?.id.startsWith(`sha256:${name}`);
    if (!isId && pull !== 'never' && (pull === 'always' || !image || !fits(image))) {
      if (!image) this.brought.add(name);
      const pulling = this.pulls.get(name) ?? this.queue(() => this.pull(name, platform, deadline));
      this.pulls.set(name, pulling);
      await pulling.finally(() => this.pulls.delete(name));
      image = await deadline.run((signal) => inspectImage(engine, name, signal, platform));
    }
    if (!image) throw new Error(`the engine has no image ${name}${pull === 'never' ? ', and --pull is never' : ''}`);
    if (!fits(image)) throw new Error(`${name} is for ${image.info.platform}, not ${platform}`);
    return image;
  }

  async release(name: string, image: EngineImage): Promise<void> {
    this.users.set(name, (this.users.get(name) ?? 1) - 1);
    if (!this.options.removePulled || !this.brought.has(name)) return;
    const base = image.info.diffIds[0] ?? '';
    const before = this.kept;
    this.kept = [...before.filter((each) => each.base !== base), { name, base }].slice(-KEPT_BASES);
    const dropped = before.filter((each) => each.name !== name && !this.kept.includes(each));
    await Promise.all(dropped.filter((each) => !this.users.get(each.name)).map((each) => this.remove(each.name)));
  }

  async close(): Promise<void> {
    if (this.options.removePulled) await Promise.all([...this.brought].map((name) => this.remove(name)));
  }

  private async pull(name: string, platform: string | undefined, deadline: Deadline): Promise<void> {
    const { registry } = parseReference(name);
    if (this.pullLimits.has(registry)) throw this.pullLimits.get(registry);
    try {
      await deadline.run((signal) => pullImage(this.session.engine, name, platform, signal));
    } catch (error) {
      if (error instanceof PullLimitError) this.pullLimits.set(registry, error);
      throw error;
    }
  }

  private async remove(name: string): Promise<void> {
    if (await this.session.remove('images', name)) this.brought.delete(name);
  }
}
