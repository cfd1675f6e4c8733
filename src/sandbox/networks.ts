import { randomInt } from 'node:crypto';
import type { Container } from '../image/engine/container.js';
import type { ContainerSettings, Session } from '../image/engine/session.js';
import { hasWayOut } from '../task/services.js';
import type { Attachment, Service } from '../task/task.js';
import { messageOf } from '../util/errors.js';
import { uniqueBy } from '../util/text.js';
import { pause } from '../util/time.js';

/** The engine's network through which a task's solution and tests get out. */
export interface WayOut {
  network: string;
  /** Some phase has to do without it. */
  isSwitched: boolean;
}

const OVERLAP = /overlap|already (being )?used/i;
const RETRY_INTERVAL = 1000;

/**
 * An engine's own pools hold about 30 networks for all its users. These 2,048 are from the range that RFC 2544 sets
 * aside for tests.
 */
function randomSubnet(): string {
  return `198.${randomInt(18, 20)}.${randomInt(256)}.${64 * randomInt(4)}/26`;
}

/** The networks of one sandbox. None of its own has a way out, or an address of the host. */
export class Networks {
  private readonly names = new Map<string, string>();
  private readonly online = new Set<Container>();
  /** A single container needs no network of its own, which would take longer than its start. */
  private readonly areOwn: boolean;

  constructor(
    private readonly services: Service[],
    private readonly session: Session,
    private readonly wayOut?: WayOut,
  ) {
    this.areOwn = services.length > 1 || wayOut?.isSwitched === true;
  }

  /** A fixed subnet may be in use by another task, so this can wait until `signal` fires. */
  async create(signal: AbortSignal): Promise<void> {
    const attachments = this.areOwn ? this.services.flatMap(({ networks }) => networks) : [];
    for (const { network, subnet, range } of uniqueBy(attachments, ({ network }) => network)) {
      while (!this.names.has(network)) {
        try {
          this.names.set(
            network,
            await this.session.createNetwork(
              subnet ? { Subnet: subnet, IPRange: range } : { Subnet: randomSubnet() },
              signal,
            ),
          );
        } catch (error) {
          if (!OVERLAP.test(messageOf(error))) throw error;
          await pause(subnet ? RETRY_INTERVAL : 0, signal).catch(() => Promise.reject(error));
        }
      }
    }
  }

  /** `owner` is the container whose network it uses, if another's. With no `needsLoopback`, it may get no network at all. */
  settingsFor(service: Service, owner: Container | undefined, needsLoopback: boolean): Partial<ContainerSettings> {
    if (owner) return { network: `container:${owner.id}` };
    const { name, networks, hostname: Hostname, extraHosts } = service;
    const [first] = networks;
    if (!first || !this.areOwn) {
      const network = (hasWayOut(service) && this.wayOut?.network) || (needsLoopback ? 'none' : undefined);
      const ownNames = first && network !== 'host' ? [name, ...first.aliases].map((each) => `${each}:127.0.0.1`) : [];
      return { network, Hostname, HostConfig: network ? { ExtraHosts: [...extraHosts, ...ownNames] } : {} };
    }
    const network = this.names.get(first.network) as string;
    return {
      network,
      Hostname,
      NetworkingConfig: { EndpointsConfig: { [network]: endpointOf(name, first) } },
      // Before Docker 26, the engine's resolver passes on questions from a network with no way out.
      HostConfig: { ExtraHosts: extraHosts, Dns: this.wayOut ? undefined : ['127.0.0.1'] },
    };
  }

  /** A container is made with one network, and joins the others. */
  async joinOthers({ name, networks }: Service, container: Container, signal: AbortSignal): Promise<void> {
    for (const each of this.areOwn ? networks.slice(1) : [])
      await container.connect(this.names.get(each.network) as string, endpointOf(name, each), signal);
  }

  async setOnline(service: Service, container: Container, isOnline: boolean, signal: AbortSignal): Promise<void> {
    if (!this.areOwn || !this.wayOut || !hasWayOut(service) || this.online.has(container) === isOnline) return;
    // Only a new container takes `default` for the engine's own network.
    const network = this.wayOut.network === 'default' ? 'bridge' : this.wayOut.network;
    await (isOnline ? container.connect(network, {}, signal) : container.disconnect(network, signal));
    if (isOnline) this.online.add(container);
    else this.online.delete(container);
  }

  async close(): Promise<void> {
    for (const name of this.names.values()) await this.session.remove('networks', name);
  }
}

function endpointOf(name: string, { aliases, address }: Attachment): object {
  return { Aliases: [name, ...aliases], IPAMConfig: address ? { IPv4Address: address } : undefined };
}
