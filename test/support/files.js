import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** A new folder with these files. An object is written as JSON. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(process.env.TEST_SCRATCH, 'f-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2),
    );
  }
  return folder;
}

export const fileWith = (name, content) => join(folderWith({ [name]: content }), name);

/** Runs a script in a new folder with these files, and returns what it prints. */
export const shell = (script, files) =>
  execFileSync('sh', ['-ec', script], { cwd: folderWith(files), maxBuffer: 2 ** 30, stdio: 'pipe' });
