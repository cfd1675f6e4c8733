import { execFileSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { shell } from './files.js';

const by = (script) => (held) => shell(script, { held });
const python = (code) =>
  `python3 -S -c "import bz2, sys; out = sys.stdout.buffer; data = open('held', 'rb').read(); ${code}"`;
const through = (program) => (input) => execFileSync(program, ['-c'], { input });
const joined = (first, wrap) => (held) => Buffer.concat([first, wrap(held)]);
const zip = by('zip -q z.zip held; cat z.zip');

/** Each wraps some bytes in a file, and names the path in it at which they are found. */
export const WRAPPINGS = {
  gzip: [gzipSync, ''],
  xz: [through('xz'), ''],
  zstd: [through('zstd'), ''],
  bzip2: [by(python('out.write(bz2.compress(data))')), ''],
  tar: [by('tar -c held'), '!held'],
  zip: [zip, '!held'],
  ar: [by('gzip -c held > a-name-of-more-than-sixteen.gz; ar rc f a-name*; cat f'), '!a-name-of-more-than-sixteen.gz'],
  'bzip2-in-zip': [by('zip -q -Z bzip2 z.zip held; cat z.zip'), '!held'],
  'zip-after-shebang': [joined(Buffer.from('#!/bin/sh\n'), zip), '!held'],
  'zip-after-program': [
    by('cp /bin/true f.zip; zip -q z.zip held; cat z.zip >> f.zip; zip -qA f.zip; cat f.zip'),
    '!held',
  ],
  'zip-after-gzip': [joined(gzipSync('a'), zip), '!(after the compressed data)!held'],
  'zip-before-zip': [(held) => Buffer.concat([zip(held), zip('a')]), '!(before the last zip)!held'],
  'zip-before-text': [(held) => Buffer.concat([zip(held), Buffer.from('signature')]), '!held'],
  'zip-between-lines': [(held) => Buffer.concat([Buffer.from('#!/bin/sh\n'), zip(held), Buffer.from('\n')]), '!held'],
  'zip64-after-shebang': [joined(Buffer.from('#!/bin/sh\n'), by('zip -q -fz z.zip held; cat z.zip')), '!held'],
  'gzip-before-text': [(held) => Buffer.concat([gzipSync(held), Buffer.from('signature')]), ''],
  'gzip-after-script': [joined(Buffer.from('#!/bin/sh\ntail -n +3 "$0" | gunzip; exit\n'), gzipSync), ''],
  'tar-after-long-script': [
    joined(Buffer.from(`#!/bin/sh\n${'# a long licence\n'.repeat(1000)}`), by('gzip -c held > h; tar -c h')),
    '!h',
  ],
  'gzip-after-tar': [by('echo a > a; tar -c a; gzip -c held'), '!(after the end of the tar)'],
  'second-tar': [by('echo a > a; tar -c a; tar -c held'), '!held'],
  'second-gzip-stream': [joined(gzipSync(''), gzipSync), ''],
  'second-xz-stream': [joined(through('xz')(''), through('xz')), ''],
  'second-bzip2-stream': [by(python('out.write(bz2.compress(bytes(0)) + bz2.compress(data))')), ''],
};
