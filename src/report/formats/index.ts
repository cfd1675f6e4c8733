import type { Format } from './format.js';
import { github } from './github.js';
import { html } from './html.js';
import { inToto } from './in-toto.js';
import { json } from './json.js';
import { junit } from './junit.js';
import { markdown } from './markdown.js';
import { sarif } from './sarif.js';
import { text } from './text.js';

/** `--out` gets each of these. */
export const FORMATS = { text, json, sarif, junit, markdown, html, 'in-toto': inToto } satisfies Record<string, Format>;
export const PRINTED_FORMATS = { ...FORMATS, github };
export type FormatName = keyof typeof PRINTED_FORMATS;
