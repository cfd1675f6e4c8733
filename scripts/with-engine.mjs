// Usage: with-engine.mjs [--test-tools] [--harnesses] [--own-network] [--podman | --current-docker] -- COMMAND...
// Installs, builds, and runs the command with DOCKER_HOST set to an engine that answers, or else to a private one.
// With SKIP_BUILD set, it takes dist/ as it is.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, resolve } from 'node:path';
import { CurrentDocker } from './lib/current-docker.mjs';
import { cosignFolders, ensureHarnesses } from './lib/harnesses.mjs';
import { ensurePrograms, findBrowser } from './lib/host-tools.mjs';
import { PrivateEngine, PrivatePodman } from './lib/private-engine.mjs';

const SAMPLE_TOOLS = {
  busybox: 'busybox-static',
  git: 'git',
  gcc: 'gcc',
  '/usr/include/stdio.h': 'libc6-dev',
  python3: 'python3',
  strace: 'strace',
};
const TEST_TOOLS = {
  'docker-registry': 'docker-registry',
  ...(!findBrowser() && { chromium: 'chromium' }),
  docker: 'docker.io',
  iptables: 'iptables',
  jq: 'jq',
};

async function engineThatAnswers() {
  const { Engine } = await import('../dist/image/engine/client.js');
  const engine = await Engine.connect(undefined, 5000, new AbortController().signal).catch(() => undefined);
  engine?.close();
  return engine?.address;
}

const hasOwnNetwork = process.argv.includes('--own-network');
let privateEngine;
try {
  if (process.argv.includes('--harnesses')) {
    if (process.getuid?.() !== 0) throw new Error('The harnesses get an engine of their own, so run this as root.');
    Object.assign(process.env, ensureHarnesses());
    ensurePrograms({ tmux: 'tmux', iptables: 'iptables' });
  }
  if (!process.env.SKIP_BUILD) await import('./build.mjs');
  ensurePrograms({ ...SAMPLE_TOOLS, ...(process.argv.includes('--test-tools') && TEST_TOOLS) });
  if (process.argv.includes('--podman')) {
    ensurePrograms({ podman: 'podman', runc: 'runc' });
    privateEngine = await new PrivatePodman().start();
  }
  if (process.argv.includes('--current-docker')) privateEngine = await new CurrentDocker({ hasOwnNetwork }).start();
  let host = privateEngine?.host ?? (await engineThatAnswers());
  if (!host) {
    if (process.getuid?.() !== 0) throw new Error('No container engine answers. Start Docker, or run this as root.');
    ensurePrograms({ dockerd: 'docker.io', iptables: 'iptables' });
    console.error('No container engine answers: starting a private one, which is stopped afterwards.');
    privateEngine = await new PrivateEngine({ hasOwnNetwork }).start();
    host = privateEngine.host;
  }
  const [program, ...args] = process.argv.slice(process.argv.indexOf('--') + 1);
  const cosign = process.argv.includes('--test-tools') ? cosignFolders() : [];
  const PATH = [resolve('node_modules/.bin'), ...cosign, process.env.PATH].join(delimiter);
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, PATH, DOCKER_HOST: host } });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal));
  process.exitCode = (await once(child, 'exit'))[0] ?? 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await privateEngine?.destroy();
}
