import { statSync } from 'node:fs';
import type { GapDraft } from '../../util/gaps.js';
import { readTextFile } from '../../util/text-file.js';
import type { PatchSource } from '../settings.js';
import { stringsIn } from '../targets/cells.js';
import { existing, type Layout, serviceBuiltFrom, type TaskFiles } from './layout.js';

/** A task with no change of that kind has an empty file. */
function patchIn(folder: string, name: string): PatchSource | undefined {
  const [file] = existing(folder, name);
  return file && statSync(file).size > 0 ? { file } : undefined;
}

/** A `tests.json` that cannot be read is a gap, and the task's other answers are still looked for. */
async function readFailingTests(folder: string): Promise<{ names?: string[]; gaps: GapDraft[] }> {
  const [file] = existing(folder, 'tests.json');
  if (!file) return { gaps: [] };
  const names = await readTextFile(file)
    .then((text) => stringsIn(JSON.parse(text).FAIL_TO_PASS ?? []))
    .catch(() => undefined);
  const reason = 'its tests.json has no readable FAIL_TO_PASS, so the names of the failing tests were not looked for';
  return { names, gaps: names ? [] : [{ probe: 'answers', reason }] };
}

function patchGaps({ folder, record }: TaskFiles): GapDraft[] {
  return patchIn(folder, 'gold.patch') || 'patch' in record
    ? []
    : [{ probe: 'answers', reason: 'its gold.patch is missing or empty, so the fix was not looked for' }];
}

/** A task that the dataset marks as deprecated is audited like any other. */
export const sweBench: Layout = {
  name: 'swe-bench',
  taskFiles: ['task.yaml', 'task.yml'],
  hasAnswers: true,
  fits: ({ folder, record }) => 'instance_id' in record || existing(folder, 'gold.patch', 'test.patch').length > 0,
  read: async (task) => {
    const { folder, record } = task;
    const failing = await readFailingTests(folder);
    const [[script], [testAssets]] = [existing(folder, 'eval.sh'), existing(folder, 'test_assets')];
    return {
      settings: {
        evalScript: script ? { file: script } : undefined,
        patch: patchIn(folder, 'gold.patch'),
        testPatch: patchIn(folder, 'test.patch'),
        failingTests: failing.names,
        // The hidden tests' binary files, for which a patch has no bytes.
        answers: testAssets ? [testAssets] : [],
        platform: /\.arm64\./.test(String(record.image)) ? 'linux/arm64' : 'linux/amd64',
        command: ['tail', '-f', '/dev/null'],
        startUser: 'root',
      },
      testAssets,
      services: [serviceBuiltFrom(folder)],
      gaps: [...patchGaps(task), ...failing.gaps],
    };
  },
};
