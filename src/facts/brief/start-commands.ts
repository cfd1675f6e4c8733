import type { ImageConfig } from '../../image/info.js';
import type { Task } from '../../task/task.js';

/** What the image and the harness run before the agent starts, each as one text. */
export function startCommandsOf(task: Task, { Entrypoint, Cmd, Healthcheck }: ImageConfig): string[] {
  const { entrypoint, command, setup, terminal } = task;
  const argvs = [
    [...(Entrypoint ?? []), ...(Cmd ?? [])],
    [...(entrypoint ?? []), ...(command ?? [])],
    (Healthcheck as { Test?: string[] } | undefined)?.Test ?? [],
  ];
  const healthchecks = [terminal, ...(terminal?.steps ?? [])].map((each) => each?.healthcheck?.command);
  return [...argvs.map((argv) => argv.join(' ')), setup, ...healthchecks].flatMap((text) => text || []);
}
