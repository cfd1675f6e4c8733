import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../scripts/lib/samples.mjs';
import { shell } from './files.js';

const TASK = join(ROOT, 'images/_task');
export const GOLD = join(TASK, 'gold.patch');
export const BASE_SOURCE = readFileSync(join(TASK, 'base/ledger/money.py'), 'utf8');

/** Each test file makes the repositories once, and each script gets a copy. */
const PREPARED = shell(`IMAGES=${ROOT}/images; . ${TASK}/repo.sh; pwd`).toString().trim();
const HELPERS = readFileSync(join(TASK, 'repo.sh'), 'utf8').split('git init')[0];
const inTask = (script) =>
  shell(`IMAGES=${ROOT}/images\n${HELPERS}cp -a ${PREPARED}/. .; git -C repo status > /dev/null; ${script}`);
export const [BASE_COMMIT, FIX_COMMIT] = inTask('git -C upstream rev-parse base v0.2').toString().split('\n');
export const FIXED_SOURCE = inTask('cat upstream/ledger/money.py').toString();

/** A layer of the folder `root`, whose `work` is a clean clone at the base. The script runs in `work`, with real git. */
export const repoLayer = (script = '') =>
  inTask(
    `U=$PWD/upstream R=$PWD/root; mkdir root; mv repo root/work; (cd root/work; ${script || ':'}) >&2; tar -c --owner=0 --group=0 -C root .`,
  );

export const repoImage = (script, ...layers) => ({
  layers: [repoLayer(script), ...layers],
  config: { WorkingDir: '/work' },
});
