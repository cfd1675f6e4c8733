import type { Format } from './format.js';
import { html } from './html.js';
import { json } from './json.js';
import { junit } from './junit.js';
import { markdown } from './markdown.js';
import { sarif } from './sarif.js';
import { text } from './text.js';

export const FORMATS = { text, json, sarif, junit, markdown, html } satisfies Record<string, Format>;
export type FormatName = keyof typeof FORMATS;
