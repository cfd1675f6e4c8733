import { existsSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { withOutFolder } from '../run/out-folder.js';

const COMMANDS_WITHOUT_OUT = ['allow', 'init', 'diff', 'checks', 'help'];
/** The other short options are named so that `-fjson` is not read as ending in `-on`. */
const OPTIONS = {
  out: { type: 'string', short: 'o' },
  format: { type: 'string', short: 'f' },
  config: { type: 'string', short: 'c' },
  jobs: { type: 'string', short: 'j' },
} as const;

/** For a command line that was refused before its run began: the reports in its `--out` are stale all the same. */
export async function markOutStale(args: string[], signal: AbortSignal): Promise<void> {
  const [command = ''] = args;
  const { out } = parseArgs({ args, options: OPTIONS, strict: false }).values;
  if (typeof out !== 'string' || !existsSync(out) || COMMANDS_WITHOUT_OUT.includes(command)) return;
  // The refusal has been told. A run that has the folder has marked them itself.
  await withOutFolder({ out, signal, isMerge: command === 'merge' }, async () => {}).catch(() => {});
}
