import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { FORMATS } from '../../src/report/formats/index.js';
import { launchBrowser } from '../support/browser.js';
import { noStart } from '../support/command.js';
import { fileWith } from '../support/files.js';
import { makeImage } from '../support/images.js';
import { imageFile } from '../support/in-memory.js';
import { fleetFrom, HOSTILE, INCOMPLETE, PASSED } from '../support/reports.js';
import { archiveParts, dockerArchive } from '../support/tars.js';

const TASKS = ['acme/env:task-1', 'acme/env:task-10', 'acme/env:task-2'];
const LEFTOVERS = Object.fromEntries([1, 2, 3, 4, 5].map((at) => [`tmp/build/part-${at}.o`, `${at}`]));
const CONFIG = { forbid: ['/opt/**'], allow: [{ path: '/var/tmp/input.csv', reason: 'the task reads it' }] };

let browser;
let context;
let trouble;
/** One image with two findings; and three tags of one repository, each with leftovers, a forbidden file and an input. */
let single;
let tags;
const mixed = (count) => fleetFrom(single.report, count, (at) => (at < 187 ? {} : at < 190 ? INCOMPLETE : PASSED));

const findingWith = (fields) => ({
  ...single.image.findings[0],
  layer: undefined,
  fingerprint: fields.path,
  ...fields,
});

beforeAll(async () => {
  const name = await makeImage({
    layers: [{ 'tmp/_inject_exe': 'x' }, { [`var/tmp/${HOSTILE}`]: '' }],
    steps: ['COPY reference /tmp/_inject_exe', `RUN </script>${HOSTILE}`],
  });
  const layers = [LEFTOVERS, { 'opt/key': 'k' }, { 'var/tmp/input.csv': '1' }];
  for (const tag of TASKS) await makeImage({ tag, layers });
  [single, tags, browser] = await Promise.all([noStart(name), noStart(TASKS, { config: CONFIG }), launchBrowser()]);
  context = await browser.newContext({ permissions: ['clipboard-read', 'clipboard-write'] });
});
afterAll(() => browser?.close());
afterEach(async () => {
  await Promise.all(context.pages().map((page) => page.close()));
  expect(trouble).toEqual([]);
});

async function visit(address) {
  const page = await context.newPage();
  page.on('request', (request) => request.url().startsWith('file:') || trouble.push(request.url()));
  for (const event of ['dialog', 'pageerror', 'console'])
    page.on(event, (what) => trouble.push(`${event} ${what.text?.() ?? what}`));
  await page.goto(address);
  return page;
}

function open(report) {
  trouble = [];
  return visit(pathToFileURL(fileWith('report.html', FORMATS.html.render(report))).href);
}

const texts = (page, selector) => page.locator(selector).allTextContents();
const counts = (page) => texts(page, '#causes-count, #images-count');

async function openRow(page, section, hasText) {
  const row = page.locator(`#${section} details`, { hasText }).first();
  await row.locator('summary').click();
  await row.locator('> div').waitFor();
  return row;
}

async function copyEntries(page, row) {
  await row.getByRole('button', { name: /^Copy/ }).first().click();
  await row.getByRole('button', { name: 'Copied' }).waitFor();
  return JSON.parse(`[${await page.evaluate(() => navigator.clipboard.readText())}]`);
}

test('works by keyboard, from the search to an allow entry that silences the finding', async () => {
  const page = await open(mixed(2000));
  expect([await page.locator('#fleet i').count(), await page.locator('#images details').count()]).toEqual([2000, 50]);
  await page.keyboard.press('/');
  await page.keyboard.type('task-17:');
  await expect.poll(() => page.textContent('#images-count')).toBe('1 of 2,000');
  // Three filters, two causes, and then the image.
  for (const key of [...Array(6).fill('Tab'), 'Enter']) await page.keyboard.press(key);
  await expect
    .poll(() => page.locator('.layer').nth(1).textContent())
    .toMatch(/Layer 1COPY reference.*\/tmp\/_inject_exe/);
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await page.getByRole('button', { name: 'Copied' }).waitFor();
  const { images, ...entry } = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
  expect([images, await page.locator('img').count()]).toEqual(['acme/task-17', 0]);
  expect(await page.locator('.layer').nth(2).textContent()).toContain('<img src=x');
  expect((await noStart(single.image.target, { config: { allow: [entry] } })).image.allowed).toMatchObject([
    { path: '/tmp/_inject_exe' },
  ]);
});

test('the first link jumps past the causes to the images', async () => {
  const page = await open(mixed(200));
  for (const key of ['Tab', 'Enter', 'Tab']) await page.keyboard.press(key);
  expect(await page.locator('#images summary:focus').textContent()).toMatch(/^failedacme\/task-0:v1 .*2 errors$/);
});

test('a reload, a shared address and Back each give the same view', async () => {
  const view = (page) =>
    page.evaluate(() => ({
      controls: [...document.querySelectorAll('input, select')].map(({ value }) => value),
      page: document.querySelector('main').textContent,
      open: [...document.querySelectorAll('[open]')].map(({ id }) => id),
    }));
  const page = await open(mixed(200));
  const views = [await view(page)];
  await page.locator('#search').pressSequentially('inject task-1');
  views.push(await view(page));
  await page.selectOption('#status', 'failed');
  views.push(await view(page));
  await openRow(page, 'causes', '_inject_exe');
  views.push(await view(page));
  // It lies past the first page of images.
  await page.click('#fleet i[title^="acme/task-186:"]');
  const last = await view(page);
  expect([last.controls, last.open]).toEqual([
    ['inject task-1', 'failed', '', ''],
    [`row:${single.image.findings[0].fingerprint}`, 'row:acme/task-186:v1'],
  ]);

  expect(await view(await visit(page.url()))).toEqual(last);
  await page.reload();
  expect(await view(page)).toEqual(last);
  await page.goto('about:blank');
  for (const earlier of [last, ...views.reverse()]) {
    await page.goBack();
    await expect.poll(() => view(page)).toEqual(earlier);
  }
});

describe('the place in a long list', () => {
  const place = (page) =>
    page.evaluate(() => {
      const { top, bottom } = document.activeElement.getBoundingClientRect();
      return {
        rows: document.querySelectorAll('#images details').length,
        focus: document.activeElement.closest('details')?.id,
        isInSight: top > document.querySelector('search').getBoundingClientRect().bottom && bottom < innerHeight,
      };
    });
  const AT_ROW = { rows: 100, focus: 'row:acme/task-80:v1', isInSight: true };

  test('stays after "Show more" through a reload and Back, with the focus', async () => {
    const page = await open(mixed(200));
    await page.click('#images > button');
    await openRow(page, 'images', 'task-80:');
    await page.reload();
    await expect.poll(() => place(page)).toEqual(AT_ROW);
    await page.goBack();
    await expect.poll(() => place(page)).toEqual(AT_ROW);
    expect(await page.locator('[open]').count()).toBe(0);
  });

  test('is where a link to a row leads, also in an open tab, and not where a link to a filter leads', async () => {
    const page = await open(mixed(200));
    const link = `${page.url()}#open=acme/task-80:v1`;
    for (const time of ['first', 'second']) {
      await page.evaluate(() => scrollTo(0, 0));
      await page.goto(link);
      await expect.poll(() => place(page), { message: time }).toEqual(AT_ROW);
    }
    await openRow(page, 'images', 'task-40:');
    await page.selectOption('#status', 'failed');
    expect((await page.locator('#images-heading').boundingBox()).y).toBeGreaterThan(0);
    const shared = await visit(page.url());
    expect([await counts(shared), await shared.evaluate(() => scrollY)]).toEqual([['2', '187 of 200'], 0]);
  });

  test("of a cause's images is where Back returns to from one of them", async () => {
    const page = await open(mixed(200));
    const row = await openRow(page, 'causes');
    await row.getByRole('button', { name: 'Show more' }).click();
    await row.getByRole('button', { name: 'acme/task-80:v1' }).press('Enter');
    await expect.poll(() => place(page)).toEqual(AT_ROW);
    await page.goBack();
    await expect.poll(() => texts(page, 'button:focus')).toEqual(['acme/task-80:v1']);
    await expect.poll(() => place(page)).toMatchObject({ rows: 50, isInSight: true });
  });
});

test('the cause that fails most images is named under the headline, and leads to its row', async () => {
  const known = findingWith({ path: '/tmp/old', known: true });
  const warning = findingWith({ path: '/tmp/mild', severity: 'warning' });
  const own = (at) => (at < 60 ? [findingWith({ check: 'secret', path: `/key-${at}` })] : []);
  const common = (at) => (at >= 50 ? [findingWith({ path: '/tmp/common' })] : []);
  const page = await open(
    fleetFrom(single.report, 70, (at) => ({ findings: [...own(at), ...common(at), warning, known] })),
  );
  expect(await page.textContent('h1 + #lead')).toBe(
    'Fails the most images: unexpected-file /tmp/common is in 20 of the 70 failed images. For 10 of them it is the only reason.',
  );
  await page.selectOption('#check', 'secret');
  await page.click('#lead a');
  await expect.poll(() => texts(page, '[open] > summary:focus .title')).toEqual(['unexpected-file /tmp/common']);
});

test('a filter counts as failed only the images that fail on what it shows', async () => {
  const secret = findingWith({ check: 'secret', path: '/key' });
  const failing = single.image.findings;
  const variants = [
    { findings: [...failing, { ...secret, known: true }] },
    { findings: [...failing, { ...secret, severity: 'note' }] },
    { allowed: [{ ...secret, allowedBy: { source: 'config', path: '/key' } }] },
    { allowed: [{ ...secret, allowedBy: { source: 'built-in', reason: 'a test key' } }] },
    { findings: [secret] },
  ];
  const page = await open(fleetFrom(single.report, variants.length, (at) => variants[at]));
  await page.selectOption('#check', 'secret');
  expect([await texts(page, '#legend span'), await texts(page, '#images .aside')]).toEqual([
    ['1 failed', '3 failed only on other findings', '0 incomplete', '0 passed', '1 filtered out'],
    ['1 error', ...['1 known error', '1 note', '1 allowed'].map((tally) => `${tally}fails on other findings`)],
  ]);
  await page.selectOption('#severity', 'error');
  expect(await counts(page)).toEqual(['1 of 5', '1 of 5']);
});

test("a row shows its task and its image's id, after a repair both ids, and the search finds each", async () => {
  const [original, repaired] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);
  const removal = { check: 'secret', path: '/key', message: 'Remove it.', mustRevoke: true };
  const repair = { image: 'acme/env:clean', original, actions: [removal], left: [] };
  const variants = [{ id: 'sums-1', imageId: repaired, repair, ...PASSED }, { id: 'sums-10' }];
  const page = await open(fleetFrom(single.report, 2, (at) => ({ target: 'acme/env:v1', ...variants[at] })));
  expect(await texts(page, '#causes .aside')).toEqual(['sums-10', 'sums-10']);
  expect(await page.textContent('#lead')).toContain('must still be revoked');
  for (const search of ['sums-1', original, 'b'.repeat(12)]) {
    await page.fill('#search', search);
    expect(await texts(page, '#images .title > *')).toEqual([
      'sums-1',
      'b'.repeat(12),
      'acme/env:v1',
      'fix: repaired as acme/env:clean',
    ]);
  }
  const row = await openRow(page, 'images');
  expect((await texts(row, 'dt, dd > code')).slice(0, 4)).toEqual([
    'Repaired image',
    repaired,
    'Original image',
    original,
  ]);
});

test("a side-car's finding stands under the side-car's own layer", async () => {
  const layers = Array.from({ length: 9 }, (_, index) => ({ index, createdBy: `COPY part-${index} /www` }));
  const services = [{ name: 'depot', image: 'acme/depot', imageId: 'sha256:0123', layers }];
  const findings = [1, 8].map((at) => findingWith({ service: 'depot', path: `/www/${at}`, layer: layers[at] }));
  const row = await openRow(await open(fleetFrom(single.report, 1, () => ({ services, findings }))), 'images');
  expect(await texts(row, 'h3, .layer:has(.finding) :is(.step, .title)')).toEqual([
    'Service depot',
    ...[1, 8].flatMap((at) => [`Layer ${at}COPY part-${at} /www`, `unexpected-file depot:/www/${at}`]),
  ]);
  expect(await row.textContent()).toContain('sha256:0123');
});

describe('an allow entry', () => {
  const left = async (allow, targets = TASKS) => {
    const { report } = await noStart(targets, { config: { ...CONFIG, allow: [...CONFIG.allow, ...allow] } });
    return report.images.map(({ findings }) => findings.length);
  };

  test('of a folded cause covers all its files, and says that it is for all images', async () => {
    const page = await open(tags.report);
    const row = await openRow(page, 'causes', '/tmp/build (5 files)');
    expect(await texts(row, '.allow p')).toEqual(['Copy 5 allow entries for all images']);
    expect(await left(await copyEntries(page, row))).toEqual([1, 1, 1]);
  });

  test('is for the image that was searched for, and for no other tag', async () => {
    const page = await open(tags.report);
    await page.fill('#search', 'acme/env:task-1');
    const row = await openRow(page, 'causes', '/opt/key');
    expect(await texts(row, '.aside, .allow p')).toEqual([
      'acme/env:task-11 of 3 images',
      'Copy allow entry for acme/env:task-1',
    ]);
    const { fingerprint } = tags.image.findings.find(({ path }) => path === '/opt/key');
    expect(await row.textContent()).toContain(`audit-cleanroom allow ${fingerprint} `);
    expect(await left(await copyEntries(page, row))).toEqual([5, 6, 6]);
  });

  test('in an image is for its tag, also where the report has no other, and inside an archive', async () => {
    const alone = await open({ ...tags.report, images: tags.report.images.slice(0, 1) });
    expect(await left(await copyEntries(alone, await openRow(alone, 'images', 'task-1')))).toEqual([5, 6, 6]);

    const parts = await Promise.all(
      TASKS.map(async (tag) => ({ ...(await archiveParts({ layers: [LEFTOVERS] })), tag })),
    );
    const archive = `docker-archive:${fileWith('all.tar', await dockerArchive(parts))}`;
    const page = await open((await noStart(archive)).report);
    expect(await left(await copyEntries(page, await openRow(page, 'images', 'task-1')), archive)).toEqual([4, 5, 5]);
  });
});

test('a gap shows what was not examined, and why, above any number of causes', async () => {
  const [finding] = single.image.findings;
  const own = (at) => [{ ...finding, check: 'forbidden-file', path: `/tmp/${at}`, fingerprint: `${at}` }];
  const page = await open(fleetFrom(single.report, 200, (at) => (at === 199 ? INCOMPLETE : { findings: own(at) })));
  const gap = page.locator('#gaps summary');
  expect(await gap.textContent()).toBe('gapstart the entrypoint exited with status 1acme/task-199:v1');
  expect((await gap.boundingBox()).y).toBeLessThan(400);
  expect(await texts(page, '#causes details:first-child .aside')).toEqual(['acme/task-0:v1']);
});

test('a filter holds inside an image, after a click on a square, and in each count', async () => {
  const [first, second, third] = tags.report.images;
  const page = await open({ ...tags.report, images: [first, second, { ...third, ...PASSED }] });
  await page.selectOption('#check', 'forbidden-file');
  await page.click('#fleet i[title^="acme/env:task-2"]');
  await page.click('#fleet i[title^="acme/env:task-10"]');
  expect(await texts(page, '#images .finding .title')).toEqual(['forbidden-file /opt/key']);
  expect(await texts(page, '#images .aside')).toEqual(['1 error', '1 error']);
  expect(await page.textContent('#images [open]')).toContain('The filters hide 6 more.');
  expect([await counts(page), await texts(page, '#legend span')]).toEqual([
    ['1 of 2', '2 of 3'],
    ['2 failed', '0 incomplete', '0 passed', '1 filtered out'],
  ]);
});

test('the search finds a fingerprint, two words, a folded file and a 301st finding', async () => {
  const many = Object.fromEntries(Array.from({ length: 400 }, (_, at) => [`tmp/many/${1000 + at}.txt`, '']));
  const { image } = await noStart(await imageFile({ layers: [many], steps: ['RUN make'] }));
  const page = await open({ ...tags.report, images: [...tags.report.images, image] });
  const { fingerprint } = tags.image.findings.find(({ path }) => path === '/opt/key');
  for (const [search, cause, images] of [
    [fingerprint, 'forbidden-file /opt/key', 3],
    ['KEY task-2', 'forbidden-file /opt/key', 1],
    ['part-4.o', 'unexpected-file /tmp/build (5 files)', 3],
    ['1399.txt', 'unexpected-file /tmp/many (400 files)', 1],
  ]) {
    await page.fill('#search', search);
    expect([await texts(page, '#causes .title'), await counts(page)]).toEqual([[cause], ['1 of 3', `${images} of 4`]]);
  }
  expect(await texts(await openRow(page, 'images'), '.finding .title')).toEqual(['unexpected-file /tmp/many/1399.txt']);
  await page.fill('#search', 'key 1399.txt');
  expect(await counts(page)).toEqual(['0 of 3', '0 of 4']);
});

test("what the user's entries allowed is listed with entry and reason, and nothing that the product exempts", async () => {
  const exempt = [findingWith({ path: '/tmp/exempt', allowedBy: { source: 'built-in' } })];
  const images = tags.report.images.map((image) => ({ ...image, allowed: [...exempt, ...image.allowed] }));
  const page = await open({ ...tags.report, images });
  expect(await texts(page, '#allowed-count, #images details:first-child .aside')).toEqual(['6 errors, 1 allowed', '1']);
  expect(await page.content()).not.toMatch(/\/tmp\/exempt|6 findings/);
  const row = await openRow(page, 'allowed');
  expect(await texts(row, 'summary')).toEqual(['allowedunexpected-file /var/tmp/input.csvthe task reads it3 images']);
  expect(await row.textContent()).toContain(`Allowed by (config): ${JSON.stringify(CONFIG.allow[0])}`);
});

test('commands are code, and evidence is shown', async () => {
  const told = {
    message: 'It holds 2 commits. See: git --git-dir /app/.git show 1a2b',
    fix: 'Empty this cache (`pip cache purge`) in the step that fills it.',
    evidence: ['return total', '<b>'],
  };
  const findings = [{ ...single.image.findings[0], ...told }];
  const row = await openRow(await open(fleetFrom(single.report, 1, () => ({ findings }))), 'causes');
  expect(await texts(row, 'code')).toEqual(
    expect.arrayContaining(['git --git-dir /app/.git show 1a2b', 'pip cache purge', 'return total\n<b>']),
  );
});

test('the squares of 2,000 images are all in sight, in a wide window and a narrow one', async () => {
  const page = await open(fleetFrom(single.report, 2000, (at) => (at < 1500 ? {} : PASSED)));
  const isLastInSight = () =>
    page.evaluate(() => {
      const last = document.querySelector('#fleet i.passed:last-child');
      const { x, y, width, height } = last.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, y + height / 2) === last && y < 500;
    });
  expect(await isLastInSight()).toBe(true);
  await page.setViewportSize({ width: 390, height: 700 });
  await expect.poll(isLastInSight).toBe(true);
});

test('on a phone, with 2,000 images, the search stays in sight and each count in its row', async () => {
  const page = await open(mixed(2000));
  await page.setViewportSize({ width: 390, height: 700 });
  await page.emulateMedia({ colorScheme: 'dark' });
  const top = async (selector) => (await page.locator(selector).first().boundingBox()).y;
  expect([(await top('#search')) < 250, (await top('#causes summary')) < 700]).toEqual([true, true]);
  await page.locator('footer').scrollIntoViewIfNeeded();
  expect(await top('#search')).toBeGreaterThan(0);
  const layout = await page.evaluate(() => ({
    width: document.documentElement.scrollWidth,
    background: getComputedStyle(document.body).backgroundColor,
    strays: [...document.querySelectorAll('.aside')].filter(
      (aside) => aside.getBoundingClientRect().bottom > aside.parentElement.getBoundingClientRect().bottom,
    ).length,
  }));
  expect(layout).toEqual({ width: 390, background: 'rgb(17, 21, 27)', strays: 0 });
});
