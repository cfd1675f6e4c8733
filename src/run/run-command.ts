import { basename } from 'node:path';
import { isContainer } from '../image/reference.js';
import type { Report } from '../report/report.js';
import type { PackedFile } from '../scan/archives/tar-writer.js';
import { Bytes } from '../scan/bytes.js';
import { UsageError } from '../util/errors.js';
import { readUserFile } from '../util/text-file.js';
import { auditFleet } from './fleet.js';
import { asLibraryCall } from './library-call.js';
import {
  type AuditOptions,
  checkOptions,
  DEFAULT_TIMEOUT,
  type FLEET_OPTIONS,
  type MODE_OPTIONS,
  type TASK_OPTIONS,
} from './options.js';
import { planRun } from './plan.js';

type FleetOnly =
  keyof (typeof FLEET_OPTIONS & typeof MODE_OPTIONS & typeof TASK_OPTIONS) | 'targets' | 'resume' | 'onBuild';

export interface RunOptions extends Omit<AuditOptions, Exclude<FleetOnly, 'noTaskConfig'>> {
  target: string;
  command: string[];
  /** Patterns of the caller's variables that get in: `['PORT', 'DB_*', '-DB_PASSWORD']`. */
  passEnv?: string[];
  /** Files to put into the work folder, or `FILE:/absolute/path`. */
  copy?: string[];
  readOnly?: boolean;
  /** Gets the output as it comes, less any line with a secret. A promise holds the command back. */
  onOutput?(stream: 'stdout' | 'stderr', text: string): void | Promise<void>;
}

async function readCopy(copy: string): Promise<PackedFile> {
  const [, file = copy, destination = './'] = /^(.{2,}):(\/.*)$/s.exec(copy) ?? [];
  return {
    name: destination.replace(/\/$/, () => `/${basename(file)}`),
    bytes: Bytes.of(await readUserFile(file)),
    mode: 0o755,
  };
}

/** Runs one command in an image, with no network, and reports what it touched. */
export function run({
  target,
  command: argv,
  passEnv = [],
  copy = [],
  readOnly = false,
  onOutput,
  ...given
}: RunOptions): Promise<Report> {
  return asLibraryCall(given, async () => {
    if (!Array.isArray(argv) || !argv[0])
      throw new UsageError('no command: write it after the image, as in `run IMAGE -- ls /`');
    const options = checkOptions({ ...given, targets: [target] });
    if (options.prove) throw new UsageError('--prove is an option of an audit, not of run');
    const plan = await planRun(options);
    const { tasks } = plan;
    if (tasks.some(({ image }) => isContainer(image))) throw new UsageError('run takes an image, not a container');
    if (tasks.length > 1 && tasks[0]?.folder)
      throw new UsageError(`run takes one image, and ${target} holds ${tasks.length} tasks`);
    // `run` is about its command, and needs no answers unless the user insists.
    for (const task of options.requireAnswers ? [] : tasks) task.answersExpectedBy = undefined;
    const files = await Promise.all(copy.map(readCopy));
    const command = { argv, files, readOnly, commandTimeout: options.timeout, onOutput };
    // `--timeout` is the command's; reading the image has the usual limit on top of it.
    const timeout = Math.min(options.timeout + DEFAULT_TIMEOUT, 2 ** 31 - 1);
    return auditFleet(plan, { ...options, timeout }, { mode: 'run', command, passEnv });
  });
}
