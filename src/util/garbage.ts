import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** Fewer leave too little garbage to be worth the time that collecting it takes. */
export const MANY_ENTRIES = 300_000;

/** A heap that is larger when a stream starts gets no more room: V8's least growth leaves it enough. */
const SMALL_HEAP = 256 * 1024 * 1024;
/** In percent of what is in use. At 0, V8 chooses. */
const GROWTH = { capped: 20, whileStreaming: 200, usual: 0 };

const state = { ownsProcess: false, isCapped: false, streams: 0 };

/** For the command alone. Until then nothing here has any effect, since the library runs in another's process. */
export function takeChargeOfV8(): void {
  state.ownsProcess = true;
  // Each thread compiles its hot code anew. With V8's usual inlining, that takes more time than the faster code saves.
  setFlagsFromString('--max-inlined-bytecode-size=150');
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');
}

function setHeapGrowth(): void {
  if (!state.ownsProcess) return;
  const needsRoom = state.streams > 0 && getHeapStatistics().used_heap_size < SMALL_HEAP;
  const percent = state.isCapped ? GROWTH.capped : needsRoom ? GROWTH.whileStreaming : GROWTH.usual;
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}

/**
 * V8 lets its heap grow to four times what is in use before it collects, which on a huge image is hundreds of megabytes.
 * The cap lasts for the rest of the process.
 */
export function capHeapGrowth(): void {
  state.isCapped = true;
  setHeapGrowth();
}

/**
 * For a step that takes in gigabytes from a socket. V8 counts those short-lived buffers against a limit that it sets
 * just above the heap in use, and would mark the whole heap several times a second.
 */
export async function withRoomForBuffers<T>(step: () => Promise<T>): Promise<T> {
  state.streams++;
  setHeapGrowth();
  try {
    return await step();
  } finally {
    state.streams--;
    setHeapGrowth();
  }
}

/** For when a tree or a table has been let go. */
export async function collectGarbage(): Promise<void> {
  if (!state.ownsProcess || !process.features.inspector) return;
  const { Session } = await import('node:inspector/promises');
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage').finally(() => session.disconnect());
}
