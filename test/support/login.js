import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith } from './files.js';
import { startProxy } from './proxy.js';
import { encode, password } from './tokens.js';

/** The registry behind basic login, and the environments of users who have logged in to it in two ways. */
export async function behindLogin(registry) {
  const secret = password();
  const auth = encode(`me:${secret}`, 'base64');
  const proxy = await startProxy({ port: registry.port }, (request, response, forward) => {
    if (request.headers.authorization === `Basic ${auth}`) forward();
    else response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
  });
  const helped = folderWith({
    'config.json': { credHelpers: { [proxy.host]: 'test' } },
    'docker-credential-test': `#!/bin/sh\necho '${JSON.stringify({ Username: 'me', Secret: secret })}'`,
  });
  chmodSync(join(helped, 'docker-credential-test'), 0o755);
  const stored = { DOCKER_CONFIG: folderWith({ 'config.json': { auths: { [proxy.host]: { auth } } } }) };
  return { ...proxy, secret, logins: [stored, { DOCKER_CONFIG: helped, PATH: `${helped}:${process.env.PATH}` }] };
}
