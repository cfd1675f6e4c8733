import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** With less room, the buffers of an export would have a small heap marked without end. */
const ROOM = { bytes: 40 * 1024 * 1024, share: 0.2 };
const INTERVAL = 200;

const state = { ownsProcess: false };

/**
 * V8 lets its heap grow to four times what is in use before it collects, which is over a third of a fleet's memory.
 * For the command alone, since the library runs in another's process.
 */
export function capHeapGrowth(): void {
  state.ownsProcess = true;
  setInterval(() => {
    const share = Math.max(ROOM.share, ROOM.bytes / getHeapStatistics().used_heap_size);
    setFlagsFromString(`--heap-growing-percent=${Math.round(100 * share)}`);
  }, INTERVAL).unref();
}

/** For when a huge tree has been let go. It does nothing in the library. */
export async function collectGarbage(): Promise<void> {
  if (!state.ownsProcess || !process.features.inspector) return;
  const { Session } = await import('node:inspector/promises');
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage').finally(() => session.disconnect());
}
