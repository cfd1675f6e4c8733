import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { digestOf } from './text.js';

const CODE = fileURLToPath(new URL('..', import.meta.url));
export const PACKAGE_FOLDER = join(CODE, '..');
const OWN_MANIFEST = join(PACKAGE_FOLDER, 'package.json');

export const VERSION: string = JSON.parse(readFileSync(OWN_MANIFEST, 'utf8')).version;

const digests: { code?: string; program?: string } = {};

/** Changes with any line of the program, so that nobody has to remember to raise a version of the rules. */
export function codeDigest(): string {
  if (digests.code) return digests.code;
  const names = readdirSync(CODE, { recursive: true, encoding: 'utf8' });
  const hash = createHash('sha256');
  for (const name of names.filter((each) => /(?<!\.d|\.test)\.([jt]s|wasm)$/.test(each)).sort())
    hash.update(readFileSync(join(CODE, name)));
  digests.code = hash.digest('hex').slice(0, 32);
  return digests.code;
}

/** `name@version` of a package and of all that it depends on, as installed. */
export function installedVersions(manifest: string): string[] {
  const manifests = new Set([manifest]);
  const versions: string[] = [];
  for (const file of manifests) {
    const { name, version, dependencies = {} } = JSON.parse(readFileSync(file, 'utf8'));
    versions.push(`${name}@${version}`);
    // A name with a slash is never one of Node's own modules, for which there would be no paths.
    const folders = createRequire(file).resolve.paths('any/package') ?? [];
    for (const dependency of Object.keys(dependencies)) {
      const found = folders.map((folder) => join(folder, dependency, 'package.json')).find(existsSync);
      if (found) manifests.add(realpathSync(found));
    }
  }
  return versions.sort();
}

/** Changes with the code, and with the version of any dependency. */
export function programDigest(): string {
  digests.program ??= digestOf([codeDigest(), installedVersions(OWN_MANIFEST)]);
  return digests.program;
}
