import { describe, expect, test } from 'vitest';
import { findingsOf, judgeTask } from '../../../test/support/terminal-tasks.js';

const warned = (path) => [`warning answer-hint ${path}`];

describe('a program that the build ran', () => {
  const copies = { '/app/seed.py': 'rows = plant(worst=17)\nopen("/app/trams.csv", "w").write(rows)\n' };

  test('to make data is a warning, with its lines', async () => {
    const { findings, image } = await judgeTask({ copies, dockerfile: 'RUN cd /app && python3 -u seed.py --all' });
    expect([findings, image.findings[0].evidence]).toEqual([
      warned('/app/seed.py'),
      ['RUN cd /app && python3 -u seed.py --all', 'open("/app/trams.csv", "w").write(rows)'],
    ]);
  });

  test.each([
    ['as a module', copies, 'RUN python3 -m seed'],
    ['into a file', { '/app/seed.py': 'print(17)' }, 'RUN python3 seed.py > trams.csv'],
  ])('%s is a warning too', async (_, copies, dockerfile) => {
    expect(await findingsOf({ copies, dockerfile })).toEqual(warned('/app/seed.py'));
  });

  test.each([
    ['is only made executable', { copies, dockerfile: 'RUN chmod +x /app/seed.py' }],
    ['is gone', { dockerfile: 'RUN python3 seed.py && rm seed.py' }],
    ['is offered', { copies, dockerfile: 'RUN python3 seed.py', instruction: 'See seed.py.' }],
    ['writes no data', { copies: { '/app/go.sh': 'apt-get install jq > /dev/null\n' }, dockerfile: 'RUN sh go.sh' }],
  ])('is quiet where it %s', async (_, task) => {
    expect(await findingsOf(task)).toEqual([]);
  });
});

describe('a solution that matches none of the answers', () => {
  const instruction =
    'Write the name to /app/result.txt. Fix /app/main.py first. Test your fix by running /app/run_tests.sh.';
  const WRITER = 'OUT = "/app/result.txt"\nwith open(OUT, "w") as file:\n    file.write(worst)\n';

  test.each([
    ['writes the result', '/app/lib/stats.py', WRITER, true],
    ['is a script named like data', '/app/trams.db', '#!/bin/bash\nsort trams\n', true],
    ["is a model's reply", '/app/stops.json', "I'll solve this in two steps.\n", true],
    ['only offers to make data', '/app/stops.json', "I'll generate the stops.\n", false],
    ['makes data and goes on to the result', '/app/stops.json', "I'll generate it.\nSee /app/result.txt: ring\n", true],
    ['is a reply in prose that has the result', '/app/notes.txt', "I'll do it.\nIn /app/result.txt: ring\n", true],
    ['is prose that opens like a reply', '/app/notes.txt', "I'll be at the depot.\n", false],
    ['tells of writing the result', '/app/hosts.ini', 'Writing to /app/result.txt:\nring\n', true],
    ['tells of writing another file', '/app/hosts.ini', 'Writing to /app/hosts.ini:\nring\n', false],
    ['opens with a look at the task', '/app/stops.conf', 'Looking at the task, I need to sort:\n', true],
    ['writes the result under the name of data', '/app/stops.npz', WRITER, true],
    ['is a script named like sequences', '/app/reads.fasta', '#!/bin/bash\nsort trams\n', true],
    ['is Python named like data', '/app/pairs.txt', '# Pairs\n\nimport csv\n\ndef load():\n    pass\n', true],
    ['is a note that quotes Python', '/app/pairs.txt', 'Try this:\nimport csv\ndef load():\n    pass\n', false],
    ['is the starter code', '/app/main.py', `# TODO\n${WRITER}`, false],
    ['only reads the result', '/app/show.py', WRITER.replace('"w"', '"r"'), false],
    ['is a manual', '/app/README.md', "I'll explain: run sort > /app/result.txt\n", false],
    ['is a script with no extension', '/app/start', '#!/bin/bash\nsort trams\n', false],
  ])('that %s', async (_, path, text, isWarned) => {
    expect(await findingsOf({ instruction, copies: { [path]: text } })).toEqual(isWarned ? warned(path) : []);
  });
});

describe('the result', () => {
  const files = { 'tests/test.sh': 'grep -q "^LINE=" /app/plan.ini && grep -q "^DELAY=" /app/plan.ini' };
  const instruction = 'Save your plan to /app/plan.ini, as:\n\nLINE=<name>\nDELAY=<minutes>\n';

  test('is sought in scripts where the instruction asks for a fix summary', async () => {
    const copies = { '/app/lib/__init__.py': 'open("/tmp/summary.json", "w").write(counts)\n' };
    const task = { instruction: 'Save your fix summary to /tmp/summary.json.', copies };
    expect(await findingsOf(task)).toEqual(warned('/app/lib/__init__.py'));
  });

  test.each([
    ['is filled in elsewhere', { copies: { '/app/util.h': 'LINE=ring\nDELAY=9\n' } }, '/app/util.h'],
    [
      'has the fields of a named input',
      { instruction: `Read day.env. ${instruction}`, copies: { '/app/day.env': 'LINE=ring\nDELAY=9\n' } },
    ],
    ['is a form elsewhere', { copies: { '/app/form': 'LINE=<name>\nDELAY=\n' } }],
    ['shares its fields with settings', { copies: { '/app/settings': 'LINE=ring\nDELAY=9\nDEPOT=east\n' } }],
  ])('that %s', async (_, task, path) => {
    expect(await findingsOf({ instruction, files, ...task })).toEqual(path ? warned(path) : []);
  });
});

describe('comments that mark a fault', () => {
  const instruction = 'Find and fix the bugs in /app/main.c.';
  const source = (comment) => ({ '/app/main.c': `int late(int due) {\n  return due - 1; ${comment}\n}\n` });

  test('are a warning, with their lines', async () => {
    const { findings, image } = await judgeTask({ instruction, copies: source('// BUG: should add one') });
    expect([findings, image.findings[0].evidence]).toEqual([
      warned('/app/main.c'),
      ['line 2: return due - 1; // BUG: should add one'],
    ]);
  });

  test('are not quoted where they may hold a password', async () => {
    const { image } = await judgeTask({ instruction, copies: source('// BUG: password = tram-depot') });
    expect(image.findings[0].evidence).toEqual(['line 2']);
  });

  test.each([
    ['/* Bug 2: off by one */', true],
    ['# Issue #3: off by one', true],
    ['// subtracts - WRONG', true],
    ['// no rounding - Bug #4', true],
    ['// MISSING bounds check', true],
    ['// see MISSING_VALUE', false],
    ['// Bug 48213: see the tracker', false],
    ['// BUG(maintainer): slow on old kernels', false],
    ['// DEBUG: prints the delay', false],
    ['puts("BUG: no such line");', false],
  ])('%s', async (comment, isWarned) => {
    expect(await findingsOf({ instruction, copies: source(comment) })).toEqual(isWarned ? warned('/app/main.c') : []);
  });

  test.each([
    ['the instruction tells of them', { instruction: `${instruction} They are marked with comments.` }],
    ['no fault is to be found', { instruction: 'Count the lines of /app/main.c.' }],
    ['the build fetched the code', { copies: {}, others: source('// BUG: should add one') }],
  ])('are quiet where %s', async (_, task) => {
    expect(await findingsOf({ instruction, copies: source('// BUG: should add one'), ...task })).toEqual([]);
  });
});
