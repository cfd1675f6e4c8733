import { join } from 'node:path';
import { makeImage, noStart } from './in-memory.js';
import { benchmarkWith, FROM, harborTask, under } from './tasks.js';

export const TRAMS = Array.from({ length: 12 }, (_, at) => `canal-side-${at};${at * 7 + 3};late\n`).join('');

/**
 * Audits a Harbor task on an image in memory. `copies` are files of the image that the Dockerfile copies by name, and
 * `others` those that it does not. `files` replace the task's own, and `config` adds to the image's.
 */
export async function judgeTask({ instruction, files, copies = {}, others = {}, dockerfile = '', config, flags = [] }) {
  const sourceOf = (path) => `from${path}`;
  const lines = Object.keys(copies).map((path) => `COPY ${sourceOf(path)} ${path}\n`);
  const context = Object.fromEntries(Object.entries(copies).map(([path, file]) => [sourceOf(path), file.data ?? file]));
  const folder = benchmarkWith(
    harborTask('t', {
      ...(instruction && { 'instruction.md': instruction }),
      ...under('environment', { ...context, Dockerfile: FROM + lines.join('') + dockerfile }),
      ...files,
    }),
  );
  const image = await makeImage({ layers: [{ ...copies, ...others }], config: { WorkingDir: '/app', ...config } });
  return noStart([image, ...flags], { task: join(folder, 't') });
}

/** The findings of such a task, in short form. */
export const findingsOf = async (task) => (await judgeTask(task)).findings;
