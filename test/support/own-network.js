import Docker from 'dockerode';
import { CurrentDocker } from '../../scripts/lib/current-docker.mjs';
import { which } from '../../scripts/lib/host-tools.mjs';
import { PrivateEngine } from '../../scripts/lib/private-engine.mjs';
import { buildBase } from '../../scripts/lib/samples.mjs';

/**
 * An engine for the tests that make networks, with the samples' base. Root gets one whose bridges leave the machine's
 * network alone, and anyone else the engine of the other tests.
 */
export async function startNetworkedEngine(isCurrent = import.meta.env.MODE === 'current-docker') {
  if (process.getuid?.() !== 0 || !which('dockerd')) return { docker: new Docker(), env: {}, close() {} };
  const engine = await new (isCurrent ? CurrentDocker : PrivateEngine)({ hasOwnNetwork: true }).start();
  const docker = new Docker({ socketPath: engine.socket, host: undefined, port: undefined });
  await buildBase(docker);
  return { docker, env: { DOCKER_HOST: engine.host }, close: () => engine.destroy() };
}
