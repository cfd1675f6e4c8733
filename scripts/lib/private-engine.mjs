import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { which } from './host-tools.mjs';

export function answers(socketPath) {
  return new Promise((resolve) => {
    const request = get({ socketPath, path: '/_ping', agent: false, timeout: 2000 }, (response) =>
      resolve(response.resume().statusCode === 200),
    );
    request.on('error', () => resolve(false)).on('timeout', () => request.destroy());
  });
}

/** A daemon of our own, on its own socket and data, that leaves the machine's network alone. */
export class PrivateEngine {
  // Short, since the length of a socket's path is limited.
  folder = mkdtempSync('/tmp/ace-');
  socket = `${this.folder}/docker.sock`;
  host = `unix://${this.socket}`;
  program = which('dockerd');
  settings = {};

  /** With `hasOwnNetwork` it may make bridges, since it is in a namespace of its own. It then reaches no loopback server. */
  constructor({ hasOwnNetwork = false } = {}) {
    this.wrapper = hasOwnNetwork
      ? ['unshare', '--net', 'sh', '-c', 'busybox ip link set lo up && exec "$@"', 'sh']
      : [];
  }

  command() {
    const { folder } = this;
    writeFileSync(`${folder}/daemon.json`, JSON.stringify(this.settings));
    const places = { 'config-file': 'daemon.json', 'data-root': 'data', 'exec-root': 'exec', pidfile: 'pid' };
    return [
      this.program,
      `--host=${this.host}`,
      ...Object.entries(places).map(([flag, name]) => `--${flag}=${folder}/${name}`),
      '--bridge=none',
      ...['iptables', 'ip6tables', 'ip-forward', 'ip-masq'].map((flag) => `--${flag}=false`),
    ];
  }

  async start() {
    const [program, ...args] = [...this.wrapper, ...this.command()];
    const log = openSync(`${this.folder}/log`, 'a');
    // In its own process group, so that Ctrl-C reaches its users first and they can still clean up.
    this.daemon = spawn(program, args, { stdio: ['ignore', log, log], detached: true });
    this.exited = once(this.daemon, 'exit');
    for (let tries = 0; tries < 300 && this.daemon.exitCode === null; tries++) {
      if (await answers(this.socket)) return this;
      await sleep(200);
    }
    const tail = readFileSync(`${this.folder}/log`, 'utf8').slice(-2000);
    await this.destroy();
    throw new Error(`The private engine did not start:\n${tail}`);
  }

  async stop() {
    this.daemon.kill();
    await this.exited;
  }

  async destroy() {
    await this.stop();
    const mounts = readFileSync('/proc/mounts', 'utf8')
      .split('\n')
      .map((line) => line.split(' ')[1] ?? '');
    for (const mount of mounts.filter((path) => path.startsWith(`${this.folder}/`)).reverse())
      spawnSync('umount', [mount]);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Podman's Docker-compatible service, with settings that work without systemd and inside a container. */
export class PrivatePodman extends PrivateEngine {
  command() {
    const { folder } = this;
    writeFileSync(
      `${folder}/containers.conf`,
      '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\nnetns = "none"\n',
    );
    return [
      'env',
      `CONTAINERS_CONF=${folder}/containers.conf`,
      ...`podman --root ${folder}/data --runroot ${folder}/run --tmpdir ${folder}/tmp --storage-driver overlay`.split(
        ' ',
      ),
      ...`--runtime runc --cgroup-manager cgroupfs --events-backend file system service --time 0 ${this.host}`.split(
        ' ',
      ),
    ];
  }
}
