import type { Format } from './format.js';
import { json } from './json.js';
import { text } from './text.js';

export const FORMATS = { text, json } satisfies Record<string, Format>;
export type FormatName = keyof typeof FORMATS;
