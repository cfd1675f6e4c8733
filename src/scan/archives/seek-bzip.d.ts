/** The steps behind seek-bzip's `decode`, which itself gives nothing back until the whole input is done. */
declare module 'seek-bzip' {
  interface Input {
    readByte(): number;
    read(buffer: Uint8Array, offset: number, length: number): number;
  }

  export default class Bunzip {
    constructor(input: Input, output: { writeByte(byte: number): void });
    /** False at the end of the stream. */
    _init_block(): boolean;
    _read_bunzip(): void;
    reader: { read(bits: number): number };
    streamCRC: number;
  }
}
