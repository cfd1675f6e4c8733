import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { messageOf } from '../../util/errors.js';
import { containersConfigFolder, dockerConfigFolder } from './docker-config.js';

// https://docs.docker.com/engine/security/certificates/

/** Where Debian, Fedora, SUSE and Alpine keep the system's authorities. Node does not read these by itself. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

function filesFor(host: string): string[] {
  const homes = [dockerConfigFolder(), join(homedir(), '.config/docker'), containersConfigFolder()];
  return [...homes, '/etc/docker', '/etc/containers']
    .map((home) => join(home, 'certs.d', host))
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
}

/** The authorities that Node, the system, Docker or Podman trust for a host, and the client's own certificate. */
export function secureContextFor(host: string): SecureContext {
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
  try {
    const files = filesFor(host);
    const bundles = new Set([SSL_CERT_FILE, SYSTEM_BUNDLES.find(existsSync), NODE_EXTRA_CA_CERTS]);
    const authorities = [...bundles, ...files.filter((file) => file.endsWith('.crt'))].flatMap((file) =>
      file && existsSync(file) ? readFileSync(file) : [],
    );
    const own = files.find((file) => file.endsWith('.cert'));
    return createSecureContext({
      ca: [...rootCertificates, ...authorities],
      ...(own && { cert: readFileSync(own), key: readFileSync(own.replace(/cert$/, 'key')) }),
    });
  } catch (error) {
    throw new Error(`cannot read the certificates for ${host}: ${messageOf(error)}`);
  }
}
