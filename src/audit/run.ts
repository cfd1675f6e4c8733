import { basename } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import type { Evidence } from '../checks/check.js';
import { knownHit, secretDraft } from '../checks/secret-wording.js';
import { touchedBy } from '../checks/touches.js';
import { readUserFile } from '../config/text-file.js';
import type { PackedFile } from '../content/archives/tar-writer.js';
import { Bytes } from '../content/bytes.js';
import { hitOf } from '../content/secrets/scanner.js';
import { UsageError } from '../model/errors.js';
import { splitVariable } from '../model/image.js';
import { absolute } from '../model/paths.js';
import type { Report } from '../model/report.js';
import { WatchedCommand } from '../probes/command.js';
import type { Outcome } from '../report/image-report.js';
import { auditFleet } from './fleet.js';
import type { Procedure } from './image-audit.js';
import { judge } from './judge.js';
import { type AuditOptions, checkOptions, DEFAULT_TIMEOUT } from './options.js';
import { planRun } from './plan.js';

type FleetOnly =
  | 'targets'
  | 'targetLists'
  | 'build'
  | 'buildJobs'
  | 'buildTimeout'
  | 'taskNetwork'
  | 'removeBuilt'
  | 'onBuild'
  | 'changedSince'
  | 'filter'
  | 'exclude'
  | 'shard'
  | 'resume'
  | 'quick'
  | 'noStart'
  | 'trace'
  | 'settle'
  | 'jobs'
  | 'pullJobs';

export interface RunOptions extends Omit<AuditOptions, FleetOnly> {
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

/** The image's own leaks are an audit's business. Here only what the command did counts. */
function judgeCommand(evidence: Evidence, outcome: Outcome, command: WatchedCommand): void {
  judge(evidence, 'run', outcome);
  const given = new Set(evidence.runtime?.configured.env.map((variable) => splitVariable(variable)[0]));
  const isCommands = ({ place, layer, name = '' }: Outcome['drafts'][number]): boolean =>
    place === 'process' || (place === 'file' && layer === undefined) || (place === 'env' && !given.has(name));
  const secrets = outcome.drafts.filter((draft) => draft.check === 'secret' && isCommands(draft));
  outcome.drafts = [...secrets, ...touchedBy(evidence, outcome.drafts, outcome.gaps)];
  if (!command.withheld) return;
  const { stream, match } = command.withheld;
  const known = evidence.values.byKey.get(match.rule);
  const draft = secretDraft(
    known ? knownHit(known, match.encodings) : hitOf(match),
    'output',
    `A line of ${stream}`,
    evidence.values,
  );
  outcome.drafts.push({
    ...draft,
    check: 'secret',
    name: known?.name ?? stream,
    message: `${draft.message} It was withheld, and the command was stopped.`,
  });
}

/** Runs one command in an image, with no network, and reports what it touched. */
export async function run({
  target,
  command: argv,
  passEnv = [],
  copy = [],
  readOnly = false,
  onOutput,
  ...given
}: RunOptions): Promise<Report> {
  if (!Array.isArray(argv) || !argv[0])
    throw new UsageError('no command: write it after the image, as in `run IMAGE -- ls /`');
  const options = checkOptions({ ...given, targets: [target] });
  const plan = await planRun(options);
  const { specs } = plan;
  if (specs.some(({ image }) => image.startsWith('container:')))
    throw new UsageError('run takes an image, not a container');
  if (specs.length > 1 && specs[0]?.folder)
    throw new UsageError(`run takes one image, and ${target} holds ${specs.length} tasks`);
  // `run` is about its command, and needs no answers unless the user insists.
  for (const spec of options.requireAnswers ? [] : specs) spec.answersExpectedBy = undefined;
  const copies = await Promise.all(copy.map(readCopy));

  const procedureFor = (): Procedure => {
    let command: WatchedCommand | undefined;
    return {
      observe: (audit) =>
        audit.inEngine((scope) => {
          const { spec, image, run } = audit;
          const workdir = spec.workdir ?? (image.info.config.WorkingDir || '/');
          const files = copies.map((file) => ({ ...file, name: absolute(file.name, workdir).slice(1) }));
          const commandPlan = {
            spec,
            image: image.info,
            scope,
            env: run.env,
            mounts: audit.mounts,
            argv,
            workdir,
            files,
            readOnly,
            timeout: options.timeout,
          };
          const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
          const watched = new WatchedCommand({
            ...commandPlan,
            onOutput: (stream, data) => onOutput?.(stream, decoders[stream].write(data)),
          });
          command = watched;
          return audit.probing((context) => watched.observe(context));
        }),
      judge: (evidence, outcome) => {
        outcome.command = { argv, exitCode: command?.exitCode ?? null, stopped: command?.stopped ?? false };
        if (command) judgeCommand(evidence, outcome, command);
      },
    };
  };
  // `--timeout` is the command's; reading the image has the usual limit on top of it.
  const timeout = Math.min(options.timeout + DEFAULT_TIMEOUT, 2 ** 31 - 1);
  return auditFleet(plan, { ...options, timeout }, { mode: 'run', passEnv, procedureFor });
}
