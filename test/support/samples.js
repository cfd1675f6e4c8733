import Docker from 'dockerode';
import { buildSamples } from '../../scripts/lib/samples.mjs';

export default async function setUp() {
  if (!process.env.DOCKER_HOST) throw new Error('These tests need an engine: run them with `npm test`.');
  await buildSamples();
  return async () => {
    const docker = new Docker();
    for (const { Id } of await docker.listImages({ filters: { label: ['cleanroom-test'] } })) {
      await docker
        .getImage(Id)
        .remove({ force: true })
        .catch(() => {});
    }
  };
}
