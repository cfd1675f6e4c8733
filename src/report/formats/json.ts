import { safeJson } from './escape.js';
import type { Format } from './format.js';

export const json: Format = {
  file: 'report.json',
  signature: /"schemaVersion": ?\d.*"failOn":/s,
  render: (report) => `${safeJson(report, 2)}\n`,
};
