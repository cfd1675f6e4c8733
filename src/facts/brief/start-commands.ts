import type { ImageConfig } from '../../image/info.js';
import type { Task } from '../../task/task.js';

/** What the image and the harness run before the agent starts, each as one text. */
export function startCommandsOf(task: Task, { Entrypoint, Cmd, Healthcheck }: ImageConfig): string[] {
  const { entrypoint, command, healthcheck } = task.agent.service;
  const argvs = [
    [...(Entrypoint ?? []), ...(Cmd ?? [])],
    [...(entrypoint ?? []), ...(command ?? [])],
    (Healthcheck as { Test?: string[] } | undefined)?.Test ?? [],
    ...[healthcheck, task.harness?.healthcheck, ...task.steps.map((step) => step.healthcheck)].map(
      (each) => each?.argv ?? [],
    ),
  ];
  return [...argvs.map((argv) => argv.join(' ')), task.setup].flatMap((text) => text || []);
}
