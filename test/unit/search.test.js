import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NeedleTable } from '../../src/scan/needle-table.js';
import { SQUEEZED, squeeze, WITH_PREFIXES } from '../../src/scan/needles.js';
import { SecretDetector } from '../../src/scan/secrets/detector.js';
import { Decoder } from '../../src/scan/secrets/encodings.js';
import { KeywordFinder } from '../../src/scan/secrets/keywords.js';
import { prefilter } from '../../src/scan/secrets/prefilter.js';
import { WindowFilter } from '../../src/scan/window-filter.js';
import { RecentMap } from '../../src/util/recent.js';
import { githubToken } from '../support/tokens.js';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 14, numRuns: 200 });
const textOf = (letters, minLength, maxLength) =>
  fc.array(fc.constantFrom(...letters), { minLength, maxLength, size: 'max' }).map((each) => each.join(''));

test('the needle table finds what indexOf does', () => {
  check(fc.array(textOf('ab', 8, 11), { maxLength: 40 }), textOf('ab', 0, 300), (needles, text) => {
    const found = [...new NeedleTable(needles).needlesIn(Buffer.from(text))].sort((a, b) => a - b);
    expect(found).toEqual(needles.flatMap((needle, at) => (text.includes(needle) ? at : [])));
  });
});

test('the keyword finder finds each start once, in any letter case', () => {
  check(fc.uniqueArray(textOf('ab', 3, 6), { maxLength: 4 }), textOf('abAB', 0, 60), (words, start) => {
    const text = `${start}!`;
    const finder = new KeywordFinder();
    for (const word of words) finder.add(word, word);
    const found = [];
    finder.forEachIn(Buffer.from(text), (at, word) => found.push(`${at} ${word}`));
    const wanted = words.flatMap((word) =>
      [...text].flatMap((_, at) => (text.toLowerCase().startsWith(word, at) ? `${at} ${word}` : [])),
    );
    expect(found.sort()).toEqual(wanted.sort());
  });
});

test('squeezing does not depend on where a text starts', () => {
  check(textOf(`rbx '"\\=`, 0, 40), fc.nat(7), (text, spaces) => {
    expect(squeeze(' '.repeat(spaces) + text)).toBe(squeeze(text));
  });
  expect(squeeze(`a = rb"c", u'd'`)).toBe('a=cd');
});

test('the shortest run of base64 is decoded wherever it stands', () => {
  const run = Buffer.from('the harbour loop').toString('base64url');
  check(textOf('ab .', 0, 70), textOf('ab .', 0, 30), (before, after) => {
    const decoded = new Decoder([]).decode(Buffer.from(`${before} ${run} ${after}`));
    expect(decoded.map(({ text }) => text.toString())).toContain('the harbour loop');
  });
});

/** The kernels take 28,672 bytes at a time. This puts a text on either side of a block's end, or across it. */
const nearBlockEnd = (text) =>
  fc
    .tuple(fc.oneof(fc.nat(70), fc.integer({ min: 28_600, max: 28_680 })), text)
    .map(([at, each]) => ' '.repeat(at) + each);
const bytesOf = (text) => Buffer.from(text, 'latin1');

test('a keyword is found across the end of a block, and at the end of the data', () => {
  const finder = new KeywordFinder();
  for (const word of ['aba', 'b_ab a']) finder.add(word, word);
  check(
    nearBlockEnd(fc.array(fc.constantFrom('aba', 'B_AB A', 'a', '\xe1', '\0')).map((each) => each.join(''))),
    (text) => {
      const found = [];
      finder.forEachIn(bytesOf(text), (at) => found.push(at));
      expect(found).toEqual(Array.from(text.matchAll(/(?=aba|b_ab a)/gi), ({ index }) => index));
    },
  );
  expect(() => finder.add('a b', '')).toThrow('does not start with three visible characters');
});

test('a keyword of any visible characters is found, whatever byte follows it', () => {
  const visible = Array.from({ length: 94 }, (_, at) => String.fromCharCode(33 + at));
  check(nearBlockEnd(fc.constant('')), textOf(visible, 3, 5), fc.nat(255), (before, word, next) => {
    const finder = new KeywordFinder();
    finder.add(word, word);
    const found = [];
    finder.forEachIn(bytesOf(before + word.toUpperCase() + String.fromCharCode(next)), (at) => found.push(at));
    expect(found).toContain(before.length);
  });
});

test('a needle is found across the end of a block and at the end of the data, while many tables take turns', () => {
  const letters = 'a\0\xff';
  const lists = fc.array(fc.array(textOf(letters, 8, 10), { maxLength: 30 }), {
    minLength: 1,
    maxLength: 7,
    size: 'max',
  });
  check(lists, nearBlockEnd(textOf(letters, 0, 90)), (random, text) => {
    const needleLists = random.map((needles, at) => [...needles, text.slice(-8 - at).padEnd(8, 'x')]);
    const tables = needleLists.map((needles) => new NeedleTable(needles));
    for (const at of [...tables.keys(), ...tables.keys()]) {
      const found = [...tables[at].needlesIn(bytesOf(text))].sort((a, b) => a - b);
      expect(found).toEqual(needleLists[at].flatMap((needle, index) => (text.includes(needle) ? index : [])));
    }
  });
});

test('a filter of many windows passes each of them, and next to nothing else', () => {
  const bytesFor = (seed) => createHash('shake128', { outputLength: 400_000 }).update(seed).digest();
  const own = bytesFor('windows');
  const starts = Uint32Array.from({ length: 50_000 }, (_, at) => 8 * at);
  const filter = new WindowFilter(own, starts);
  const placesIn = (data) => {
    const places = [];
    filter.forEachPlaceIn(data, (at) => places.push(at));
    return places;
  };
  expect(placesIn(own).filter((at) => at % 8 === 0)).toEqual([...starts]);
  expect(placesIn(bytesFor('other bytes')).length).toBeLessThan(20);
});

test('encoded text is found in any block, at any alignment, and between digits that are noise', () => {
  const ascii = fc.string({ minLength: 16, maxLength: 30 }).map((text) => Buffer.from(text));
  const noise = fc.nat(70).map((length) => Buffer.alloc(length, 0xfb));
  const encoding = fc.constantFrom('base64', 'base64url', 'hex');
  check(nearBlockEnd(textOf('f', 0, 3)), noise, ascii, noise, encoding, (start, before, text, after, name) => {
    const run = Buffer.concat([before, text, after]).toString(name);
    const decoded = new Decoder([]).decode(bytesOf(start + run));
    expect(decoded.filter((each) => each.text.includes(text)).map((each) => each.start)).toContain(
      start.trimEnd() ? start.indexOf('f') : start.length,
    );
  });
});

test('the prefilter keeps a run only if it has text, opens as gzip or may go on in the next line', () => {
  const { wanted } = new Decoder([]);
  const noise = Buffer.alloc(45, 0xfb).toString('base64');
  const text = Buffer.from('the harbour loop');
  const kept = [
    text.toString('base64'),
    text.toString('hex'),
    `H4sI${noise}`,
    `${noise}\n`,
    `${noise}\r\n`,
    `${noise}\\n`,
  ];
  const dropped = [noise, `${noise.slice(0, 55)}\n`, 'fb'.repeat(32), text.toString('hex', 1), `x${noise}H4sI`];
  const isKept = (run) => prefilter().encodedIn(bytesOf(` ${run} `), wanted).runs.length > 0;
  expect([...kept, ...dropped].filter(isKept)).toEqual(kept);
});

test('an escape is found across the end of a block, and not where the data ends within it', () => {
  const { wanted } = new Decoder([]);
  check(nearBlockEnd(textOf('%%2fFg\xa5', 0, 90)), (text) => {
    const escapes = Array.from(text.matchAll(/%[\da-f]{2}/gi), ({ index }) => index);
    expect(prefilter().encodedIn(bytesOf(text), wanted).escapes).toEqual(escapes);
  });
});

test('decoders that take turns each read by their own values', () => {
  const value = Buffer.from('größer als ärger');
  const [plain, knowing] = [new Decoder([]), new Decoder([value])];
  const finds = (decoder) => decoder.decode(bytesOf(value.toString('hex'))).some(({ text }) => text.equals(value));
  expect([plain, knowing, plain, knowing].map(finds)).toEqual([false, true, false, true]);
});

test('a token has its own place among keywords that lie close together', () => {
  const token = githubToken();
  check(fc.array(fc.nat(12_000), { minLength: 1, maxLength: 6 }), (gaps) => {
    const text = gaps.map((gap) => `https://a${' '.repeat(gap + 1)}${token} `).join('');
    const starts = new SecretDetector().scanText(text).map(({ start }) => start);
    expect(starts).toEqual(Array.from(text.matchAll(new RegExp(token, 'g')), ({ index }) => index));
  });
});

test('a recent map keeps what was used last, within its weight', () => {
  const map = new RecentMap(8, (text) => text.length);
  for (const key of ['a', 'b', 'b', 'c']) map.set(key, key.repeat(3));
  map.get('a');
  map.set('d', 'ddd');
  expect(['a', 'b', 'c', 'd'].map((key) => map.get(key))).toEqual(['aaa', undefined, undefined, 'ddd']);
});

test('squeezing drops what two patterns would, in any block', () => {
  const prefix = /(?<=^|[ \t\r\n([{,=+:])[bfru]{1,2}(?=\\*["'])/gi;
  const ignored = /[ \t\r\n\f\v\0'"`\\,;()]/g;
  const squeezed = (text, form) => {
    const target = Buffer.alloc(text.length);
    return target.toString('latin1', 0, form.reduceInto(bytesOf(text), target));
  };
  check(nearBlockEnd(textOf(`rbUx '"\\=\n;\xa0\xe2`, 0, 90)), (text) => {
    expect(squeezed(text, SQUEEZED)).toBe(text.replace(prefix, '').replace(ignored, ''));
    expect(squeezed(text, WITH_PREFIXES)).toBe(text.replace(ignored, ''));
  });
});
