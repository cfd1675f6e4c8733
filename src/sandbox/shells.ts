import type { Container, Exec } from '../image/engine/container.js';
import type { ProbeContext } from './context.js';

/** Somewhere to run a POSIX script that sees the container's processes and files. */
export interface Shell {
  /** Where the container's own root is, from here. */
  root: string;
  run(script: string, args: string[], options?: { user?: string; env?: string[] }): Promise<Exec>;
}

const USUAL_PATH = 'PATH="/usr/bin:/bin:$PATH"';

function shellIn(container: Container, root: string, sh: string[], prelude: string, signal: AbortSignal): Shell {
  return {
    root,
    run: (script, args, { user = '0:0', env } = {}) =>
      container.exec(
        { Cmd: [...sh, '-c', `${prelude}\n${script}`, 'sh', ...args], User: user, Env: env, WorkingDir: '/' },
        signal,
      ),
  };
}

/** The image's own tools first, and our toolbox where those fall short. */
export class Shells {
  readonly image: Shell;
  private helper?: Promise<Shell>;
  private helperId?: string;

  constructor(
    private readonly container: Container,
    private readonly source: { imageId: string; platform?: string; sharesNetwork?: boolean },
    private readonly context: ProbeContext,
  ) {
    this.image = shellIn(container, '', ['/bin/sh'], USUAL_PATH, context.signal);
  }

  toolbox(): Promise<Shell> {
    this.helper ??= this.startHelper();
    return this.helper;
  }

  /** Tries a step with the image's shell, then with the toolbox. */
  async either<T>(step: (shell: Shell) => Promise<T>): Promise<T> {
    try {
      return await step(this.image);
    } catch {
      this.context.signal.throwIfAborted();
      return step(await this.toolbox());
    }
  }

  async close(): Promise<void> {
    if (this.helperId) await this.context.session.remove('containers', this.helperId);
  }

  /** A second container in the same PID namespace. It alone gets SYS_PTRACE, and the first is left unchanged. */
  private async startHelper(): Promise<Shell> {
    const { session, toolbox, signal } = this.context;
    const { command, install } = await toolbox.prepare('busybox', signal);
    const helper = await session.create(
      {
        Image: this.source.imageId,
        platform: this.source.platform,
        Entrypoint: command,
        Cmd: ['sleep', '3600'],
        User: '0:0',
        WorkingDir: '/',
        network: this.source.sharesNetwork ? `container:${this.container.id}` : undefined,
        Volumes: { [toolbox.folder]: {} },
        HostConfig: { PidMode: `container:${this.container.id}`, CapAdd: ['SYS_PTRACE'] },
      },
      signal,
    );
    this.helperId = helper.id;
    await install(helper, signal);
    await helper.start(signal);
    const applets = ['cat', 'find', 'tar'].map((name) => `${name}() { ${command[0]} ${name} "$@"; }`);
    return shellIn(
      helper,
      '/proc/1/root',
      [...command, 'sh'],
      [`BUSYBOX=${command[0]}`, ...applets].join('\n'),
      signal,
    );
  }
}

export async function* stdoutOf({ output }: Exec): AsyncGenerator<Buffer> {
  for await (const frames of output) for (const { stream, data } of frames) if (stream === 'stdout') yield data;
}
