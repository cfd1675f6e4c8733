import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { digestOf } from './text.js';

const CODE = fileURLToPath(new URL('..', import.meta.url));

export const VERSION: string = JSON.parse(readFileSync(join(CODE, '../package.json'), 'utf8')).version;

let digest: string | undefined;

/** Changes with any line of the program, so that nobody has to remember to raise a version of the rules. */
export function codeDigest(): string {
  digest ??= digestOf(
    readdirSync(CODE, { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.js'))
      .sort()
      .map((name) => readFileSync(join(CODE, name), 'utf8')),
  );
  return digest;
}
