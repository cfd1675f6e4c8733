import type { ContainerDetails } from '../image/engine/container.js';
import { type HostAccess, socketKindOf } from '../image/engine/host-access.js';
import { absolute, isWithin } from '../util/paths.js';

type Details = Pick<ContainerDetails, 'HostConfig' | 'Mounts'>;

/** What a container that someone else started has of its host. `engineAddress` is as in `DOCKER_HOST`. */
export function hostAccessOf({ HostConfig, Mounts }: Details, engineAddress: string): HostAccess[] {
  // An engine may listen anywhere, under any name.
  const ownSocket = /^unix:\/\/(\/.*)/.exec(engineAddress)?.[1];
  const ownKindOf = (source: string): 'socket' | 'socket-folder' | undefined => {
    if (!ownSocket || !isWithin(ownSocket, absolute(source))) return undefined;
    return ownSocket === source ? 'socket' : 'socket-folder';
  };
  const sockets = (Mounts ?? []).flatMap(({ Source: source, Destination: target }): HostAccess[] => {
    const kind = source && (socketKindOf(source, target) ?? ownKindOf(source));
    return kind ? [{ kind, source, target, reachesAgent: true }] : [];
  });
  return HostConfig.Privileged ? [{ kind: 'privileged', reachesAgent: true }, ...sockets] : sockets;
}
