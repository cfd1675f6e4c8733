// Audits the sample images, and writes the manual's picture of the HTML report.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchBrowser } from '../test/support/browser.js';
import { buildSamples, ROOT } from './lib/samples.mjs';

await buildSamples();
const out = mkdtempSync(join(tmpdir(), 'cleanroom-picture-'));
spawnSync(process.execPath, ['dist/cli/main.js', '--pull', 'never', '--out', out], { cwd: ROOT });

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1040, height: 760 } });
await page.goto(pathToFileURL(join(out, 'report.html')).href);
await page.selectOption('#check', 'answer-content');
await page.locator('#causes summary', { hasText: 'dist' }).first().click();
await page.locator('#causes [open] > div').waitFor();
await page.screenshot({ path: join(ROOT, 'docs/report.png') });
await browser.close();
rmSync(out, { recursive: true });
