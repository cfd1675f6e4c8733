import type { Queue } from '../../util/queue.js';
import { Deadline } from '../../util/time.js';
import type { Engine } from '../engine/client.js';
import type { BuildRequest, BuildSettings } from './build-image.js';

type BuildState = 'started' | 'built' | 'failed';

/** Runs a few builds at once, each within its own time limit. */
export class Builder {
  private hasWarned = false;

  constructor(
    private readonly engine: Engine,
    private readonly options: Omit<BuildSettings, 'onFallback'> & { buildTimeout: number },
    private readonly signal: AbortSignal,
    private readonly queue: Queue,
    private readonly warn: (message: string) => void,
  ) {}

  private readonly onFallback = (cause: string): void => {
    if (!this.hasWarned)
      this.warn(
        `BuildKit cannot be reached (${cause}), so the classic builder is used, and an image may differ from what \`docker build\` makes. DOCKER_BUILDKIT=0 chooses that builder on purpose.`,
      );
    this.hasWarned = true;
  };

  /** Returns the image's id. */
  build(request: BuildRequest, onState: (state: BuildState) => void): Promise<string> {
    return this.queue(async () => {
      this.signal.throwIfAborted();
      // Loaded only now: gRPC and the Dockerfile parser would slow down every start.
      const { buildImage } = await import('./build-image.js');
      const deadline = new Deadline(this.options.buildTimeout, this.signal, '--build-timeout');
      onState('started');
      const [outcome] = await Promise.allSettled([
        deadline.run((signal) =>
          buildImage(this.engine, request, { ...this.options, onFallback: this.onFallback }, signal),
        ),
      ]);
      onState(outcome.status === 'fulfilled' ? 'built' : 'failed');
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
  }
}
