/** Runs a step when its turn comes. `run/scheduler.ts` makes every queue. */
export type Queue = <T>(step: () => Promise<T>) => Promise<T>;
