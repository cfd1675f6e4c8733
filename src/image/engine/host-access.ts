import { posix } from 'node:path';

/** A setting that lets a container out to its host, and so to the verifier and its results. */
export type HostAccess = {
  /** The compose file, relative to the task's folder, and the service that has the setting. Missing for a container. */
  stated?: { file: string; service: string };
  /** False for another service of the task. */
  reachesAgent: boolean;
} & ({ kind: 'privileged' | 'use_api_socket' } | { kind: 'socket' | 'socket-folder'; source: string; target: string });

const SOCKET =
  /(^|\/)(docker|dockerd|dockershim|cri-dockerd|podman|containerd|crio)(\.[a-z]+)?\.sock(\.raw)?$|pipe[/\\]docker_?(engine|desktop)/i;

/** The usual places of the sockets of Docker, Podman, containerd and CRI-O, rootless too, and each folder above. */
const SOCKET_FOLDERS = [
  /^\/(var)?$/,
  /^(\/var)?\/run(\/(docker|podman|containerd|crio|k3s|docker\/containerd|k3s\/containerd|user))?$/,
  /^((\/var)?\/run\/user\/[^/]+|\$XDG_RUNTIME_DIR)(\/(docker|podman|containerd|docker\/containerd))?$/,
  /\/(\.docker\/(run|desktop)|\.orbstack\/run|\.colima(\/default)?|\.rd)$/,
];

const normalised = (path: string): string => posix.normalize(path).replace(/(?<=.)\/$/, '');

/** Whether a mount of a host's path gives an engine's socket. A socket of any name is known by where it is put. */
export function socketKindOf(source: string, target: string): 'socket' | 'socket-folder' | undefined {
  const path = normalised(source);
  if (SOCKET.test(path) || (SOCKET.test(normalised(target)) && path !== '/dev/null')) return 'socket';
  return SOCKET_FOLDERS.some((pattern) => pattern.test(path)) ? 'socket-folder' : undefined;
}
