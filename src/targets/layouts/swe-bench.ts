import { statSync } from 'node:fs';
import type { PatchSource } from '../../model/settings.js';
import { existing, type Layout, plainBuild } from './layout.js';

/** A task with no change of that kind has an empty file. */
function patchIn(folder: string, name: string): PatchSource | undefined {
  const [file] = existing(folder, name);
  return file && statSync(file).size > 0 ? { file } : undefined;
}

export const sweBench: Layout = {
  name: 'swe-bench',
  taskFiles: ['task.yaml', 'task.yml'],
  hasAnswers: true,
  fits: ({ folder, record }) => 'instance_id' in record || existing(folder, 'gold.patch', 'test.patch').length > 0,
  read: ({ folder, record }) => ({
    settings: {
      patch: patchIn(folder, 'gold.patch'),
      testPatch: patchIn(folder, 'test.patch'),
      // The hidden tests' binary files, for which a patch has no bytes.
      answers: existing(folder, 'test_assets'),
      platform: /\.arm64\./.test(String(record.image)) ? 'linux/arm64' : 'linux/amd64',
      command: ['tail', '-f', '/dev/null'],
      startUser: 'root',
    },
    build: plainBuild(folder, folder),
    gaps:
      patchIn(folder, 'gold.patch') || 'patch' in record
        ? []
        : [{ probe: 'answers', reason: 'its gold.patch is missing or empty, so the fix was not looked for' }],
  }),
};
