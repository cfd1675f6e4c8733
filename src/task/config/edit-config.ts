import { existsSync, lstatSync } from 'node:fs';
import { open, realpath, rename, rm, stat } from 'node:fs/promises';
import { messageOf, UsageError } from '../../util/errors.js';
import { JsonDocument } from '../../util/json-file.js';
import { decodeText, markedUtf16, readUserFile } from '../../util/text-file.js';
import { configSchema } from './schema.js';

const checkConfig = (bytes: Buffer, file: string): unknown =>
  new JsonDocument(decodeText(bytes, file), file).parse(configSchema);

function edited(bytes: Buffer, file: string, edit: (text: string) => string): Buffer {
  checkConfig(bytes, file);
  const encoding = markedUtf16(bytes) ? 'utf16le' : 'utf8';
  const text = bytes.toString(encoding);
  if (!Buffer.from(text, encoding).equals(bytes) || !text.includes('{') || text.includes('\0'))
    throw new UsageError(`${file} cannot be written back in its encoding: save it as UTF-8`);
  const result = Buffer.from(edit(text), encoding);
  checkConfig(result, file);
  return result;
}

/**
 * Replaces a config, or makes it. The file is valid before and after, or else stays as it was. As in git, the new text
 * is written to a lock file, so that of two edits at once neither is lost.
 */
export async function editConfig(file: string, edit: (text: string) => string): Promise<void> {
  const target = existsSync(file) ? await realpath(file) : file;
  if (lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink())
    throw new UsageError(`${file} is a link that leads nowhere`);
  const lock = `${target}.lock`;
  const handle = await open(lock, 'wx').catch((error) => {
    const cause =
      error.code === 'EEXIST' ? `another command is writing it. If none is, delete ${lock}` : messageOf(error);
    throw new UsageError(`cannot write ${file}: ${cause}`);
  });
  try {
    const earlier = existsSync(target) ? await stat(target) : undefined;
    if (earlier) await handle.chmod(earlier.mode);
    if (earlier && process.getuid?.() === 0) await handle.chown(earlier.uid, earlier.gid);
    await handle.writeFile(edited(earlier ? await readUserFile(file) : Buffer.from('{}\n'), file, edit));
    await handle.close();
    await rename(lock, target);
  } catch (error) {
    await handle.close();
    await rm(lock, { force: true });
    throw error;
  }
}
