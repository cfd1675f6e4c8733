import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ROOT } from '../../scripts/lib/samples.mjs';
import { loopbackEnv, MAIN } from './command.js';
import { folderWith } from './files.js';

/** Runs a script as a CI step would. */
export async function bash(script, cwd, env) {
  const child = spawn('bash', ['-ec', `exec 2>&1; ${script}`], {
    cwd,
    stdio: ['ignore', 'pipe', 'inherit'],
    env: { ...loopbackEnv(), PATH: `${cwd}/node_modules/.bin:${process.env.PATH}`, ...env },
  });
  const [[code], output] = await Promise.all([once(child, 'exit'), text(child.stdout)]);
  return { code, output };
}

/** A user's project, with this checkout in place of an installed package. */
export function projectWith(files) {
  const folder = folderWith({ 'package.json': {}, ...files });
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(folder, 'node_modules/audit-cleanroom'));
  symlinkSync(MAIN, join(folder, 'node_modules/.bin/audit-cleanroom'));
  return folder;
}
