import { readFileSync } from 'node:fs';
import { messageOf } from '../util/errors.js';

/** What each of the project's .wat files exports. */
interface Layout {
  memory: { buffer: ArrayBuffer };
  FOUND: { value: number };
  BLOCK: { value: number };
  LOOK_AHEAD: { value: number };
}

/** TypeScript has these types only among those of browsers. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: unknown };
};

function instantiate(code: Uint8Array): unknown {
  try {
    return new WebAssembly.Instance(new WebAssembly.Module(code)).exports;
  } catch (error) {
    // V8 reserves 10 GB of addresses for each instance, unless it is told to check each access itself.
    const advice =
      error instanceof RangeError
        ? 'Under a limit on virtual memory (ulimit -v), set NODE_OPTIONS=--disable-wasm-trap-handler'
        : 'It needs a Node without --jitless, and on x86 a processor with SSE4.1';
    throw new Error(`the scanner's WebAssembly cannot run here (${messageOf(error)}). ${advice}`);
  }
}

/** Loops in WebAssembly that work on one block of data at a time, at the start of their own memory. */
export class Kernel<Exports> {
  readonly exports: Exports & Layout;
  readonly memory: Uint8Array;
  /** The positions in the block that the last call has listed. */
  readonly found: Int32Array;
  private readonly block: number;
  private readonly lookAhead: number;

  /** `name` is the path of its .wat file in src/, without the extension. */
  constructor(name: string) {
    this.exports = instantiate(readFileSync(new URL(`../${name}.wasm`, import.meta.url))) as Exports & Layout;
    const { memory, FOUND, BLOCK, LOOK_AHEAD } = this.exports;
    this.memory = new Uint8Array(memory.buffer);
    this.found = new Int32Array(memory.buffer, FOUND.value);
    this.block = BLOCK.value;
    this.lookAhead = LOOK_AHEAD.value;
  }

  /** Loads each block in turn, with the bytes that follow it. Past the data's end stand zeros. */
  forEachBlock(data: Uint8Array, visit: (start: number, length: number) => void): void {
    const { memory, block, lookAhead } = this;
    for (let start = 0; start < data.length; start += block) {
      const length = Math.min(block, data.length - start);
      const loaded = length === data.length ? data : data.subarray(start, start + length + lookAhead);
      memory.set(loaded);
      memory.fill(0, loaded.length, length + lookAhead);
      visit(start, length);
    }
  }
}
