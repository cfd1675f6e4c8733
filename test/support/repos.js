import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../scripts/lib/samples.mjs';
import { shell } from './files.js';
import { makeImage } from './images.js';

const TASK = join(ROOT, 'images/_task');
export const GOLD = join(TASK, 'gold.patch');
export const BASE_SOURCE = readFileSync(join(TASK, 'base/ledger/money.py'), 'utf8');

const inTask = (script) => shell(`IMAGES=${ROOT}/images; . ${TASK}/repo.sh; ${script}`);
export const [BASE_COMMIT, FIX_COMMIT] = inTask('git -C upstream rev-parse base v0.2').toString().split('\n');
export const FIXED_SOURCE = inTask('cat upstream/ledger/money.py').toString();

/** A layer of the folder `root`, whose `work` is a clean clone at the base. The script runs in `work`, with real git. */
export const repoLayer = (script = '') =>
  inTask(
    `U=$PWD/upstream R=$PWD/root; mkdir root; mv repo root/work; (cd root/work; ${script || ':'}) >&2; tar -c --owner=0 --group=0 -C root .`,
  );

export const withRepo = (script, ...layers) =>
  makeImage({ layers: [repoLayer(script), ...layers], config: { WorkingDir: '/work' } });
