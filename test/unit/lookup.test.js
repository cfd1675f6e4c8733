import { expect, test } from 'vitest';
import { isNoSuchImage, StatusError } from '../../src/image/registry/refusals.js';
import { NameLookup } from '../../src/run/lookup.js';
import { checkOptions } from '../../src/run/options.js';
import { folderWith } from '../support/files.js';
import { serve } from '../support/proxy.js';

const UNKNOWN = expect.stringMatching(/^cannot tell whether "(.+)" is an image: .+\. For the path, write \.\/\1$/);

function exists(name, options) {
  const lookup = new NameLookup(checkOptions(options));
  return lookup
    .exists(name)
    .catch(({ message }) => message)
    .finally(() => lookup.close());
}

test.each([
  [200, true],
  [404, false],
  [401, UNKNOWN],
  [403, UNKNOWN],
  [429, UNKNOWN],
  [503, UNKNOWN],
])("a registry's %i says whether it has an image: %j", async (status, answer) => {
  // So long a wait is not sat out.
  const { host, close } = await serve((_, response) => response.writeHead(status, { 'retry-after': 999 }).end());
  expect(await exists(`${host}/dock`, { source: 'registry' }).finally(close)).toEqual(answer);
});

test.each([
  [401, '/v2/library/dock/manifests/latest', true],
  [401, '/token', false],
  [404, '/token', false],
  [503, '/v2/library/dock/manifests/latest', false],
])("Docker Hub's %i for %s means no such image: %s", (status, path, isMissing) => {
  const error = new StatusError({ status, url: new URL(path, 'https://hub.test') }, 'it');
  expect(isNoSuchImage(error, 'docker.io')).toBe(isMissing);
});

test('with no engine there is no image, but an engine that fails has not told', async () => {
  const { host, close } = await serve((_, response) => response.writeHead(503).end());
  expect(await exists('dock', { host: `tcp://${host}` }).finally(close)).toEqual(UNKNOWN);
  expect(await exists('dock', { host: `unix://${folderWith()}/none.sock` })).toBe(false);
});
