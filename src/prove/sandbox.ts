import type { Container } from '../image/engine/container.js';
import type { ImageInfo } from '../image/info.js';
import type { ProbeContext } from '../sandbox/context.js';
import { commandLine, environmentFor } from '../sandbox/launch.js';
import { copyMountsInto, emptyVolumesFor, type PackedMount } from '../sandbox/mounts.js';
import { PATH_FLAGS } from '../sandbox/strace.js';
import type { TraceLog, Tracer } from '../sandbox/tracer.js';
import { type HostEntry, packEntries } from '../scan/archives/tar-writer.js';
import type { Healthcheck, Task } from '../task/task.js';
import { REWARD_FOLDER } from '../task/task.js';
import { LimitError, type Log, LoggedError, messageOf } from '../util/errors.js';
import { LIMITS } from '../util/limits.js';
import { sizeText } from '../util/text.js';
import { abortable, Deadline, pause } from '../util/time.js';
import { ScriptOutput } from './script-output.js';
import type { Script } from './step.js';
import { uploadOf } from './uploads.js';
import { REWARD_FILES } from './verdict.js';

/** What all containers of one experiment share. */
export interface Bench {
  task: Task;
  image: ImageInfo;
  /** The image in the engine. */
  imageId: string;
  workdir: string;
  network: string;
  /** Without the uploads of the steps. */
  mounts: PackedMount[];
  /** All that any script is given, as `NAME=value`. They tell which words of a log are secrets. */
  variables: string[];
  settle: number;
  /** For each of our own calls to the engine. A task's scripts have their own limits. */
  timeout: number;
  /** Missing where there is none. */
  tracer?: Tracer;
  /** Its signal stops the whole run. */
  context: Omit<ProbeContext, 'spool'>;
}

export interface ScriptResult {
  /** Missing where it was killed at a limit. */
  status?: number;
  /** Such as "exited with status 2". */
  ending: string;
  /** Missing where there was more than is kept. */
  output?: string;
  /** The end of the output, for a gap. */
  log: Log;
}

/** A setup or a healthcheck of the task has failed. */
export class StepNotReady extends LoggedError {}

/** Far more than is shown, so that a secret which spans lines is still whole when it is masked. */
const KEPT_LOG = 256 * 1024;

const endOf = (text: string, length: number): string =>
  text.length > length ? text.slice(-length).replace(/^.*/, '') : text;

/** A reward file with an earlier time than this was not written by the tests. */
export const STALE_BEFORE = Date.parse('2001-01-01') / 1000;

/** The harness makes its log folders. The image's own reward files stay, as they do where it mounts nothing. */
const preparation = (toolbox: string): string => `chmod 1777 ${toolbox} || exit
mkdir -p ${REWARD_FOLDER} /logs/agent /logs/artifacts && chmod 777 ${REWARD_FOLDER} /logs/agent /logs/artifacts || exit
cd ${REWARD_FOLDER} && for name in ${REWARD_FILES.join(' ')}; do [ ! -e $name ] || touch -t 200001010000 $name || exit; done`;

/** `cat` outlives the script, so that a server which the script leaves running does not lose its pipe. */
const RUN = `marker=$1 flags=$2 command=$3; shift 3
{ "$@" "$(command -v bash || echo /bin/sh)" "$flags" "$command" < /dev/null; echo "$marker:$?"; } 2>&1 | cat`;

/** The kernel takes 128 KiB in one argument, and a character has up to three bytes. A longer command goes in a file. */
const LONGEST_ARGUMENT = 32 * 1024;

interface ExecSettings {
  User: string;
  Env?: string[];
  WorkingDir?: string;
}

/** A command that only keeps the container alive, and so needs no time to settle. */
const IDLES = /^(\/?(\w+\/)*(ba)?sh( -c |$))?(sleep \w+|tail -f \/dev\/null)?$/;

/** One throwaway container, started as the harness would start it. */
export class Sandbox {
  /** Ends the reading of all output. */
  private readonly stopper = new AbortController();
  private outputBytes = 0;

  private constructor(
    readonly container: Container,
    private readonly bench: Bench,
  ) {}

  /** Gives a started container to `use`, and removes it after. */
  static async use<T>(bench: Bench, isTraced: boolean, use: (sandbox: Sandbox) => Promise<T>): Promise<T> {
    const { task, image, imageId, network, mounts, timeout, context } = bench;
    const { session, toolbox } = context;
    // An image whose harness is not known may have a command that ends at once.
    const argv = task.entrypoint || task.command || task.terminal ? commandLine(bench) : [];
    const memory = Math.min(Math.max(task.terminal?.memory ?? 0, LIMITS.containerMemory), LIMITS.proofMemory);
    const settings = {
      Image: imageId,
      platform: session.engine.platformToAskFor(image.platform),
      Entrypoint: argv.length > 0 ? argv : ['/bin/sh'],
      Cmd: [],
      Env: environmentFor(task, []),
      User: task.startUser,
      WorkingDir: task.startWorkdir,
      OpenStdin: true,
      Volumes: { [toolbox.folder]: {} },
      network,
      HostConfig: {
        Mounts: emptyVolumesFor(mounts),
        Memory: memory,
        MemorySwap: memory,
        PidsLimit: LIMITS.proofProcesses,
      },
    };
    const container = await new Deadline(timeout, context.signal).run((signal) => session.create(settings, signal));
    const sandbox = new Sandbox(container, bench);
    try {
      await sandbox.start(isTraced, !IDLES.test(argv.join(' ')));
      return await use(sandbox);
    } finally {
      sandbox.stopper.abort();
      await session.remove('containers', container.id);
    }
  }

  /** Runs a step of our own, on its own time. */
  call<T>(step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return new Deadline(this.bench.timeout, this.bench.context.signal).run(step);
  }

  /** A script that reaches a limit is killed with its container, and that is a result. Trouble with the engine is thrown. */
  async run(script: Script, traceAs?: TraceLog): Promise<ScriptResult> {
    const { variables, tracer, workdir, context } = this.bench;
    const { user, env, timeout, limitedBy, isInTerminal } = script;
    const tracing = (traceAs && tracer?.wrap(traceAs, [], PATH_FLAGS)) ?? [];
    const args = [isInTerminal ? '-lic' : '-c', await this.upload(script), ...tracing];
    const output = new ScriptOutput();
    const ended = new AbortController();
    // It ends by its signal. Any other trouble with the engine shows in the script's own calls too.
    if (traceAs) tracer?.keepInBounds(this.container, traceAs, ended.signal).catch(() => {});
    const end = await new Deadline(timeout, context.signal, limitedBy).run(async (signal) => {
      try {
        const status = await abortable(this.shell(args, { User: user, Env: env, WorkingDir: workdir }, output), signal);
        return { status, ending: `exited with status ${status}` };
      } catch (error) {
        if (context.signal.aborted || !(signal.aborted || error instanceof LimitError)) throw error;
        this.stopper.abort(error);
        await this.call((own) => this.container.kill(own));
        return { ending: messageOf(error) };
      } finally {
        ended.abort();
      }
    });
    const { text, isCut } = output;
    return { ...end, output: isCut ? undefined : text, log: { text: endOf(text, KEPT_LOG), variables } };
  }

  /** For what the harness does before the agent starts. */
  async runOrThrow(what: string, script: Script): Promise<void> {
    const { status, ending, log } = await this.run(script);
    if (status !== 0) throw new StepNotReady(`${what} ${ending}`, log);
  }

  async waitUntilHealthy({ command, patience }: Healthcheck): Promise<void> {
    const poll = `until (\n${command}\n); do sleep 1; done`;
    const script = { command: poll, user: '', env: [], files: [], timeout: patience, limitedBy: "the task's limit" };
    await this.runOrThrow('the healthcheck', script);
  }

  private async start(isTraced: boolean, needsSettling: boolean): Promise<void> {
    const { task, mounts, variables, tracer, settle, timeout, context } = this.bench;
    await this.call(async (signal) => {
      await copyMountsInto(this.container, mounts, signal);
      if (isTraced) await tracer?.install(this.container);
      await this.container.start(signal);
    });
    if (needsSettling) await pause(settle, context.signal);
    const output = new ScriptOutput();
    const status = await this.call((signal) =>
      abortable(this.shell(['-c', preparation(context.toolbox.folder)], { User: '0:0' }, output), signal),
    );
    if (status !== 0)
      throw new LoggedError('the container has no working /bin/sh, or did not stay alive', {
        text: output.text,
        variables,
      });
    const root = { user: '0:0', env: [], files: [], timeout, limitedBy: '--timeout' };
    if (task.setup) await this.runOrThrow('setup', { ...root, command: task.setup });
    if (task.terminal?.healthcheck) await this.waitUntilHealthy(task.terminal.healthcheck);
  }

  /** Puts a script's files into the container, and returns the command that starts it. */
  private async upload({ command, files }: Script): Promise<string> {
    const { folder } = this.bench.context.toolbox;
    const put = (into: string, entries: HostEntry[]): Promise<void> =>
      this.call((signal) => this.container.putArchive(into, packEntries(entries), signal));
    if (files.length > 0) await put('/', files);
    if (command.length <= LONGEST_ARGUMENT) return command;
    await put(folder, [uploadOf('/commands', command)]);
    return `. ${folder}/commands`;
  }

  /** Gives the status as soon as the script ends. What it left running is read on, so that it never blocks. */
  private async shell(args: string[], settings: ExecSettings, output: ScriptOutput): Promise<number> {
    const { signal } = this.stopper;
    const exec = await this.container.exec(
      { ...settings, Cmd: ['/bin/sh', '-c', RUN, 'sh', output.marker, ...args] },
      signal,
    );
    const relay = async (onStatus: (status: number) => void): Promise<void> => {
      for await (const frames of exec.output) {
        for (const { data } of frames) {
          this.count(data.length);
          output.push(data);
        }
        if (output.status !== undefined) onStatus(output.status);
      }
      if (output.status !== undefined) return;
      // With no closing line, the shell could not start or was killed.
      const status = await exec.exitCode();
      if (status === 0) throw new Error("the end of a script's output was lost");
      onStatus(status);
    };
    return abortable(new Promise((resolve, reject) => relay(resolve).catch(reject)), signal);
  }

  private count(bytes: number): void {
    this.outputBytes += bytes;
    if (this.outputBytes > LIMITS.proofOutputBytes)
      this.stopper.abort(new LimitError(`printed more than the limit of ${sizeText(LIMITS.proofOutputBytes)}`));
  }
}
