import { existsSync } from 'node:fs';
import type { Caller } from '../report/formats/format.js';

/** `npx` would fetch a package that the project does not have, so it is shown only where the project has this one. */
export function callerOf(
  { config, out }: { config?: unknown; out?: string },
  redact: (text: string) => string,
): Caller {
  return {
    hasNpx: existsSync('node_modules/.bin/audit-cleanroom'),
    config: typeof config === 'string' ? redact(config) : undefined,
    out: out && redact(out),
  };
}
