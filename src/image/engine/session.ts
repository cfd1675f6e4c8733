import { setMaxListeners } from 'node:events';
import * as z from 'zod';
import { messageOf } from '../../util/errors.js';
import { LIMITS } from '../../util/limits.js';
import { Deadline, withBackoff } from '../../util/time.js';
import { Engine, EngineError, hasStatus, type Request, undefinedIfMissing } from './client.js';
import { Container } from './container.js';
import { Ownership, RUN_LABEL } from './ownership.js';

export interface ContainerSettings {
  Image: string;
  platform?: string;
  Entrypoint?: string[];
  Cmd?: string[];
  Env?: string[];
  User?: string;
  WorkingDir?: string;
  OpenStdin?: boolean;
  /** Even `none` gives it a loopback and an `/etc/hosts`. */
  network?: string;
  Hostname?: string;
  NetworkingConfig?: object;
  Volumes?: Record<string, object>;
  HostConfig?: Record<string, unknown>;
}

type Kind = 'containers' | 'volumes' | 'networks' | 'images';

const labelled = z.object({
  Id: z.string().optional(),
  Name: z.string().optional(),
  Labels: z.record(z.string(), z.string()).nullish(),
});
const listing = z.union([
  z.array(labelled),
  z.object({ Volumes: z.array(labelled).nullable() }).transform((reply) => reply.Volumes ?? []),
]);
/** Without `noprune`, removing our commit of a user's untagged image would remove that image too. */
const REMOVAL = {
  containers: { force: '1', v: '1' },
  volumes: {},
  networks: {},
  images: { noprune: '1' },
} satisfies Record<Kind, object>;
const NEVER = new AbortController().signal;
setMaxListeners(0, NEVER);
const HOUR = 3_600_000;

/** One run's use of an engine. Whatever it makes is labelled, so that it can be found and removed. */
export class Session {
  readonly ownership: Ownership;
  private made = 0;
  /** The kinds that `removeOwn` looks for, in the order in which they can be removed. */
  private readonly kindsMade = new Set<Kind>(['containers', 'volumes']);
  private sweepingImages?: Promise<unknown>;
  private lifeline?: { isCut: boolean };

  private constructor(
    readonly engine: Engine,
    timeout: number,
    private readonly patience: number,
    readonly warn: (message: string) => void,
  ) {
    this.ownership = new Ownership(2 * timeout + 6 * HOUR);
  }

  static async open(
    options: { host?: string; timeout: number; warn(message: string): void },
    signal: AbortSignal,
  ): Promise<Session> {
    const patience = Math.min(Math.max(options.timeout, 3000), 30_000);
    const session = new Session(
      await Engine.connect(options.host, patience, signal),
      options.timeout,
      patience,
      options.warn,
    );
    const isAbandoned = (labels: Record<string, string>): boolean => session.ownership.isAbandoned(labels);
    // The containerd store takes seconds to list a few hundred images, whatever the filter, so no audit waits for that.
    if (await session.sweep(['containers', 'volumes', 'networks'], isAbandoned))
      // It fails only where a caller's `warn` throws, which must not end the process while containers run.
      session.sweepingImages = session.sweep(['images'], isAbandoned).catch(() => {});
    return session;
  }

  /** With no network unless one is named, no mount from the host and no added privilege. */
  async create({ platform, network, ...settings }: ContainerSettings, signal: AbortSignal): Promise<Container> {
    const body = {
      ...settings,
      Labels: this.ownership.labels(),
      Hostname: network?.startsWith('container:') ? undefined : (settings.Hostname ?? 'cleanroom'),
      Tty: false,
      Healthcheck: { Test: ['NONE'] },
      // This skips the set-up of a network namespace, half the cost of a start. Podman heeds only NetworkMode.
      NetworkDisabled: network === undefined,
      HostConfig: {
        NetworkMode: network ?? 'none',
        Memory: LIMITS.containerMemory,
        MemorySwap: LIMITS.containerMemory,
        PidsLimit: LIMITS.containerProcesses,
        LogConfig: { Type: 'none' },
        ...settings.HostConfig,
      },
    };
    const query = Object.entries({ name: this.newName(), platform });
    return new Container(this.engine, await this.make({ path: '/containers/create', query, body }, signal));
  }

  /** With no way out. The host has no address on it either, since a container could reach the host's servers there. */
  async createNetwork(addresses: { Subnet: string; IPRange?: string }, signal: AbortSignal): Promise<string> {
    this.kindsMade.add('networks');
    const body = {
      Name: this.newName(),
      Internal: true,
      IPAM: { Config: [addresses] },
      Options: this.engine.isPodman ? {} : { 'com.docker.network.bridge.inhibit_ipv4': 'true' },
      Labels: this.ownership.labels(),
    };
    await this.make({ path: '/networks/create', body }, signal);
    return body.Name;
  }

  newName(): string {
    return `audit-cleanroom-${this.ownership.runId}-${++this.made}`;
  }

  /**
   * Tells later whether the engine has gone away since now. One that restarts stops its containers, and an entrypoint
   * that takes this gracefully looks as if it had ended by itself. A stream that stays silent breaks when that happens.
   */
  watchForRestart(): { isCut: boolean } {
    if (this.lifeline && !this.lifeline.isCut) return this.lifeline;
    const lifeline = { isCut: false };
    const cut = (): void => {
      lifeline.isCut = true;
    };
    const query = Object.entries({ filters: JSON.stringify({ label: [`${RUN_LABEL}=none`] }) });
    this.engine.call({ path: '/events', query }, NEVER).then(cut, (error) => {
      // A proxy may refuse this call. That is no restart.
      if (!(error instanceof EngineError && error.status)) cut();
    });
    this.lifeline = lifeline;
    return lifeline;
  }

  /** For an image that is about to be made. `removeOwn` looks for images only after this. */
  labelsForImage(): Record<string, string> {
    this.kindsMade.add('images');
    return this.ownership.labels();
  }

  /** Works after the run was cancelled too. Returns whether it is gone; what is not is tried again at the end. */
  remove(kind: Kind, id: string): Promise<boolean> {
    return this.tryRemove(kind, id).then(
      () => true,
      () => false,
    );
  }

  async removeOwn(): Promise<void> {
    const kinds = [...this.kindsMade];
    await Promise.all([this.sweep(kinds, (labels) => labels[RUN_LABEL] === this.ownership.runId), this.sweepingImages]);
  }

  /** The engine goes on with a request that was given up, so this one gets a moment more, and the sweep finds it. */
  private async make(request: Request, signal: AbortSignal): Promise<string> {
    signal.throwIfAborted();
    const grace = new AbortController();
    const startGrace = (): unknown => setTimeout(() => grace.abort(signal.reason), 3000).unref();
    signal.addEventListener('abort', startGrace);
    try {
      return (await this.engine.json({ ...request, method: 'POST' }, z.object({ Id: z.string() }), grace.signal)).Id;
    } finally {
      signal.removeEventListener('abort', startGrace);
    }
  }

  private async tryRemove(kind: Kind, id: string): Promise<void> {
    const query = Object.entries(REMOVAL[kind]);
    await this.housekeeping((signal) =>
      this.engine.call({ method: 'DELETE', path: `/${kind}/${id}`, query }, signal).catch(undefinedIfMissing),
    );
  }

  private housekeeping<T>(step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    // 409: in use, unless its removal is still under way.
    const waitAfter = (error: unknown): number | undefined =>
      hasStatus(error, 409) && !/progress/.test(messageOf(error)) ? undefined : 0;
    return withBackoff(() => new Deadline(this.patience).run(step), waitAfter, NEVER, 2);
  }

  /** Returns whether it could finish. */
  private async sweep(kinds: Kind[], isUnwanted: (labels: Record<string, string>) => boolean): Promise<boolean> {
    const filters = JSON.stringify({ label: [RUN_LABEL] });
    try {
      for (const kind of kinds) {
        const query: Request['query'] = [
          ['filters', filters],
          ['all', kind === 'containers' ? '1' : undefined],
        ];
        const path = kind === 'volumes' || kind === 'networks' ? `/${kind}` : `/${kind}/json`;
        // Where a proxy before the engine refuses networks, no run has made any.
        const orNone = (error: unknown): never[] | Promise<never> =>
          kind === 'networks' && hasStatus(error, 403, 404) ? [] : Promise.reject(error);
        const found = await this.housekeeping((signal) =>
          this.engine.json({ path, query }, listing, signal).catch(orNone),
        );
        const unwanted = found.filter(({ Labels }) => isUnwanted(Labels ?? {}));
        await Promise.all(unwanted.map(({ Id, Name }) => this.tryRemove(kind, Id ?? Name ?? '')));
      }
      return true;
    } catch (error) {
      this.warn(`could not clean up in the engine (${messageOf(error)}); the next run tries again`);
      return false;
    }
  }
}
