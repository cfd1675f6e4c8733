import { createHash } from 'node:crypto';
import { readAsset } from '../../util/assets.js';
import type { Report } from '../report.js';
import { summaryText } from './causes.js';
import { markup, plain } from './escape.js';
import type { Format } from './format.js';
import { pageDataOf } from './page-data.js';

/** The page's modules, each after those that it imports. */
const MODULES = [
  'elements',
  'address',
  'paging',
  'selection',
  'details',
  'image-body',
  'rows',
  'fleet',
  'lead',
  'main',
];

const allowedByHash = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** A script inside a page cannot import another, so the modules are joined into one. */
const pageScript = (): string =>
  MODULES.map((name) => readAsset(`page/${name}.js`).replace(/^(import [^;]+;\n|export )/gm, '')).join('\n');

function dataText(report: Report): string {
  const json = JSON.stringify(pageDataOf(report), (_, value) => (typeof value === 'string' ? plain(value) : value));
  return json.replaceAll('<', '\\u003c');
}

function aboutText({ mode, failOn, finishedAt }: Report): string {
  const time = finishedAt.replace(/T(\d\d:\d\d).*Z$/, ' $1 UTC');
  return [`${mode} audit`, ...(failOn === 'error' ? [] : [`${failOn}s fail too`]), time].join(' · ');
}

function render(report: Report): string {
  const [style, script] = [readAsset('report.css'), pageScript()];
  const parts: Record<string, string> = {
    policy: `default-src 'none'; style-src ${allowedByHash(style)}; script-src ${allowedByHash(script)}`,
    summary: markup(summaryText(report)),
    about: markup(aboutText(report)),
    assets: `<style>${style}</style>\n<script type="application/json" id="data">${dataText(report)}</script>\n<script type="module">${script}</script>`,
  };
  return readAsset('report.html').replace(
    /<!--(assets)-->|\[(\w+)\]/g,
    (_, comment, name) => parts[comment ?? name] ?? '',
  );
}

export const html: Format = { file: 'report.html', signature: /<title>audit-cleanroom/, render };
