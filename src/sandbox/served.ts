/** Asks a task's other services for files, from where the agent stands. */

import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import type { Container } from '../image/engine/container.js';
import { hostNameOf } from '../task/services.js';
import { shellWord, uniqueBy } from '../util/text.js';
import { pause } from '../util/time.js';
import type { ProbeContext } from './context.js';
import { scopeOf } from './observe.js';
import type { Member, Sandbox } from './sandbox.js';
import { commandLine, isIdling } from './sandbox.js';
import { type Shell, Shells, stdoutOf } from './shells.js';

export interface WantedFile {
  path: string;
  sha256: string;
}

/** A server with no health check may take this long to listen. An agent would try again. */
const PATIENCE = 20_000;

const LISTENING = /^ *\d+: ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A /gm;
/** 127.0.0.0/8 and ::1, as the kernel writes them on a little-endian machine. */
const LOOPBACK = /^[0-9A-F]{6}7F$|^0{24}01000000$|^0{16}FFFF0000[0-9A-F]{6}7F$/;
/** The engine's resolver, in each container of a network. */
const RESOLVER = '0B00007F';

// A port that gives no HTTP reply is asked for no path, since each would take until its time is up.
const ASK = `host=$1 port=$2; shift 2
tell() { echo "$("$BUSYBOX" sha256sum) $1"; }
"$BUSYBOX" timeout 2 "$BUSYBOX" nc "$host" "$port" < /dev/null 2> /dev/null | tell raw
case $("$BUSYBOX" timeout 5 "$BUSYBOX" wget -Y off -S -O /dev/null "http://$host:$port/" 2>&1) in *HTTP/*)
  for path; do "$BUSYBOX" timeout 20 "$BUSYBOX" wget -Y off -q -O - "http://$host:$port$path" 2> /dev/null | tell "$path"; done
esac
echo "$MARK"`;

/** From the kernel's tables of TCP sockets. */
export function listeningPorts(tables: string, withLoopback: boolean): number[] {
  const sockets = [...tables.matchAll(LISTENING)].filter(
    ([, address = '']) => address !== RESOLVER && (withLoopback || !LOOPBACK.test(address)),
  );
  return [...new Set(sockets.map(([, , port = '']) => Number.parseInt(port, 16)))];
}

/** A server may have any folder above a file as its root, and may give the file as a folder's index. */
export function urlPathsOf(path: string): string[] {
  const parts = path
    .split('/')
    .slice(1)
    .map((part) => encodeURIComponent(Buffer.from(part).toString()));
  const ends = parts.map((_, at) => `/${parts.slice(at).join('/')}`);
  return ['/', ...ends.reverse()];
}

async function outputOf(shell: Shell, script: string, args: string[]): Promise<string> {
  const marker = randomBytes(12).toString('hex');
  const output = await text(stdoutOf(await shell.run(script, args, { env: [`MARK=${marker}`] })));
  if (!output.includes(marker)) throw new Error('the probe did not run to its end');
  return output;
}

/** For the digest of each file that some port gave, the agent's command that gets it. */
export async function askForFiles(
  sandbox: Sandbox,
  [agent, ...sideCars]: [Member, ...Member[]],
  files: WantedFile[],
  context: ProbeContext,
): Promise<Map<string, string>> {
  const services = [agent, ...sideCars].map(({ service }) => service);
  const paths = [...new Set(files.flatMap(({ path }) => urlPathsOf(path)))];
  const shellsIn = (member: Member, sharesNetwork = false): Shells =>
    new Shells(
      sandbox.containerOf(member.service.name) as Container,
      { ...scopeOf(member, context.session), sharesNetwork },
      context,
    );
  const lastTry = performance.now() + PATIENCE;
  const portsOf = async (member: Member, host: string): Promise<number[]> => {
    const shells = shellsIn(member);
    const script = 'cat /proc/1/net/tcp6 2> /dev/null; cat /proc/1/net/tcp && echo "$MARK"';
    try {
      while ((await sandbox.containerOf(member.service.name)?.inspect(context.signal))?.State.Running) {
        const found = listeningPorts(await shells.either((shell) => outputOf(shell, script, [])), host === '127.0.0.1');
        if (found.length > 0 || isIdling(commandLine(member)) || performance.now() > lastTry) return found;
        await pause(500, context.signal);
      }
      return [];
    } finally {
      await shells.close();
    }
  };
  const ports: { host: string; port: number }[] = [];
  for (const member of sideCars) {
    const host = hostNameOf(member.service, agent.service, services);
    if (host) ports.push(...(await portsOf(member, host)).map((port) => ({ host, port })));
  }
  const served = new Map<string, string>();
  const shells = shellsIn(agent, true);
  try {
    for (const { host, port } of uniqueBy(ports, (each) => `${each.host} ${each.port}`)) {
      const output = await outputOf(await shells.toolbox(), ASK, [host, String(port), ...paths]);
      for (const [, sha256 = '', path] of output.matchAll(/^(\w{64}) +- (\S+)$/gm))
        if (!served.has(sha256) && files.some((file) => file.sha256 === sha256))
          served.set(
            sha256,
            path === 'raw' ? `nc ${host} ${port}` : `wget -qO- ${shellWord(`http://${host}:${port}${path}`)}`,
          );
    }
  } finally {
    await shells.close();
  }
  return served;
}
