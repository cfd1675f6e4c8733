import { setFlagsFromString } from 'node:v8';

/** Fewer leave too little garbage to be worth the time that collecting it takes. */
export const MANY_ENTRIES = 300_000;

/**
 * V8 lets its heap grow to four times what is in use before it collects, which on a huge image is hundreds of megabytes.
 * The cap lasts for the rest of the process.
 */
export function capHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=20');
}

/** For when a tree or a table has been let go. */
export async function collectGarbage(): Promise<void> {
  if (!process.features.inspector) return;
  const { Session } = await import('node:inspector/promises');
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage').finally(() => session.disconnect());
}
