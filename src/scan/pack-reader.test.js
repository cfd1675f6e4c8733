import { expect, test } from 'vitest';
import { shell } from '../../test/support/files.js';
import { Bytes } from './bytes.js';
import { PackReader } from './pack-reader.js';
import { Ring } from './ring.js';
import { digestOf } from './scanner.js';

test("a reader whose ring wraps many times gives each of git's blobs, in any order", () => {
  const pack = shell(`git init -q; seq 1000 1500 > f
    for n in $(seq 40); do sed -i "$((n * 11))s/.*/line $n/" f; git hash-object -w f; done > ids
    git pack-objects -q --delta-base-offset --stdout < ids`);
  const listing = shell('git index-pack p.pack >&2; git show-index < p.idx', { 'p.pack': pack });
  const blobs = Array.from(String(listing).matchAll(/^(\d+) (\w+)/gm), ([, offset, id]) => [offset, id]);
  const ring = new Ring(12_000);
  const reader = new PackReader(Bytes.of(pack), { idBytes: 20, cacheBytes: 1e6, ring });
  const order = [...blobs, ...blobs.toSorted(([a], [b]) => a - b)];
  expect(order.map(([offset]) => digestOf(Bytes.of(reader.readAt(Number(offset)).data), 'blobId'))).toEqual(
    order.map(([, id]) => id),
  );
  expect(ring.position).toBeGreaterThan(120_000);
});
