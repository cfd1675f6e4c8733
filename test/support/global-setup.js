import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Docker from 'dockerode';
import { buildSamples } from '../../scripts/lib/samples.mjs';

export default async function setUp() {
  if (!process.env.DOCKER_HOST) throw new Error('The tests need an engine: run them with `npm test`.');
  await buildSamples();
  const scratch = mkdtempSync(join(tmpdir(), 'cleanroom-test-'));
  // No test reads the user's own Docker config or cache.
  Object.assign(process.env, {
    TEST_SCRATCH: scratch,
    XDG_CACHE_HOME: join(scratch, 'cache'),
    DOCKER_CONFIG: join(scratch, 'docker'),
  });
  return async () => {
    rmSync(scratch, { recursive: true, force: true });
    const docker = new Docker();
    for (const { Id } of await docker.listImages({ filters: { label: ['cleanroom-test'] } })) {
      await docker
        .getImage(Id)
        .remove({ force: true })
        .catch(() => {});
    }
  };
}
