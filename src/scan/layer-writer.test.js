import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { Bytes } from './bytes.js';
import { LayerWriter } from './layer-writer.js';
import { Spool } from './spool.js';

const HELD = 512 * 1024;

test.each([[[]], [[1, 0, 5]], [[HELD]], [[HELD - 1, 1, HELD]], [[7, 3 * HELD, 9]]])(
  'chunks of %j bytes are written whole and in order',
  (sizes) => {
    const spool = new Spool();
    const fd = spool.temporaryFile();
    const chunks = sizes.map((size) => randomBytes(size));
    const writer = new LayerWriter(fd);
    for (const chunk of chunks) writer.write(chunk);
    expect(new Bytes({ fd, offset: 0, size: writer.end() }).read().equals(Buffer.concat(chunks))).toBe(true);
    spool.close();
  },
);
