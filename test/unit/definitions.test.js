import { expect, test } from 'vitest';
import { historyOfBase } from '../../src/facts/brief/layer-steps.js';
import { readRecipe } from '../../src/facts/brief/recipe.js';
import { answerLikePart, isNamedLikeTruth, saysAnswer, saysTruth } from '../../src/facts/guesses.js';
import { isInstalled, isOfPackage, isSystem } from '../../src/facts/view/packages.js';
import { parseDockerfile } from '../../src/image/build/dockerfile.js';
import { toText } from '../../src/util/text-file.js';

test.each([
  ['/var/lib/depot/x', false],
  ['/var/lib/dpkg/status', true],
  ['/opt/venv/lib/python3.12/site-packages/depot/x', true],
])('%s belongs to a package: %s, whoever asks', (path, is) => {
  expect([isInstalled(path), isOfPackage(path), isSystem(path)]).toEqual([is, is, is]);
});

test("a solution among a service's data is named like an answer", () => {
  expect(answerLikePart('/var/lib/depot/solution.sh')).toBe('/var/lib/depot/solution.sh');
});

test.each([
  ['/app/expected.log', true],
  ['/app/unexpected.log', false],
  ['/app/incorrect.txt', false],
])('%s is named like a truth: %s, whoever asks', (path, is) => {
  expect([saysTruth(path), saysAnswer(path), isNamedLikeTruth(path)]).toEqual([is, is, is]);
});

const BASE = ['/bin/sh -c #(nop) ADD file:1 in / ', '/bin/sh -c apt-get install tram'];
const OWN = ['COPY notes /app/ # buildkit', 'RUN |1 A=1 /bin/sh -c make all # buildkit'];

test.each([
  ['a history without the settings', [...BASE, ...OWN], BASE],
  ['labels that the builder added', [...BASE, ...OWN, 'LABEL a=1', 'LABEL b=1', 'LABEL c=1'], BASE],
  ['another shell', [...BASE, OWN[0], '|1 A=x y /bin/bash -ec make all', '/bin/bash -ec #(nop)  USER 1'], BASE],
  ['a layer that was added later', [...BASE, ...OWN, '/bin/sh -c touch /later'], []],
  ['an image of another Dockerfile', [...BASE, OWN[1]], []],
])("no step of the task is taken for the base's, with %s", async (_, history, base) => {
  const dockerfile = Buffer.from('FROM base\nARG A=1\nENV B=1\nCOPY notes /app/\nRUN make all');
  const { steps } = await readRecipe(parseDockerfile({ dockerfile }), undefined, [], []);
  const entries = history.map((createdBy) => ({ createdBy }));
  expect(historyOfBase(entries, steps).map(({ createdBy }) => createdBy)).toEqual(base);
});

test('a byte order mark is honoured and dropped', () => {
  const utf16 = () => Buffer.from('\ufefftram', 'utf16le');
  for (const bytes of [Buffer.from('\ufefftram'), utf16(), utf16().swap16()]) expect(toText(bytes)).toBe('tram');
});
