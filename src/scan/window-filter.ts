import { lazily } from '../util/shared.js';
import { Kernel } from './kernel.js';

/** The length of a window in bytes. window-filter.wat depends on it. */
export const WINDOW = 7;

interface Exports extends Record<'FILTERS' | 'PATTERNS', { value: number }> {
  add(filter: number, size: number, head: number, tail: number): void;
  find(filter: number, size: number, length: number): number;
}

/** A search takes turns with one filter for each form of needle. */
const MOST_LOADED = 4;
/** Of half a filter, in bytes. Each half then passes about one place in 300, until it is at its largest. */
const SIZE = { perWindow: 3, least: 4096, most: 8 * 1024 * 1024 };

function loadKernel(): Kernel<Exports> {
  const kernel = new Kernel<Exports>('scan/window-filter');
  // Up to three bits each. A shift counts modulo 32.
  const patterns = Array.from(
    { length: 1024 },
    (_, at) => (1 << at) | (1 << (at >> 5)) | (1 << (5 * at + 3 * (at >> 5) + 7)),
  );
  new Int32Array(kernel.memory.buffer, kernel.exports.PATTERNS.value).set(patterns);
  return kernel;
}

/** A thread has one kernel for all its filters, since each kernel reserves gigabytes of addresses. */
const shared = lazily(() => ({
  kernel: loadKernel(),
  addresses: new Map<WindowFilter, number>(),
  end: 0,
}));

/** Tells where one of some windows may start. It may name too many places, and never too few. */
export class WindowFilter {
  private readonly size: number;

  /** The windows are those of `bytes` that start at `starts`. */
  constructor(
    private readonly bytes: Buffer,
    private readonly starts: Uint32Array,
  ) {
    this.size = Math.min(Math.max(SIZE.perWindow * starts.length, SIZE.least), SIZE.most);
  }

  /** Looks at the even positions only. `visit` must not use a filter. */
  forEachPlaceIn(data: Buffer, visit: (at: number) => void): void {
    const address = this.load();
    const { kernel } = shared();
    const last = data.length - WINDOW;
    kernel.forEachBlock(data, (start, length) => {
      for (let each = 0, count = kernel.exports.find(address, this.size, length); each < count; each++) {
        const at = start + (kernel.found[each] as number);
        if (at <= last) visit(at);
      }
    });
  }

  /** Builds it in the kernel's memory, unless it is still there. Returns its address. */
  private load(): number {
    const state = shared();
    const { kernel, addresses } = state;
    const known = addresses.get(this);
    if (known !== undefined) return known;
    if (addresses.size === MOST_LOADED) addresses.clear();
    const address = addresses.size === 0 ? kernel.exports.FILTERS.value : state.end;
    state.end = address + 2 * this.size;
    kernel.memory.fill(0, address, state.end);
    const { bytes, size } = this;
    for (const start of this.starts)
      kernel.exports.add(address, size, bytes.readInt32LE(start), bytes.readInt32LE(start + WINDOW - 4));
    addresses.set(this, address);
    return address;
  }
}
