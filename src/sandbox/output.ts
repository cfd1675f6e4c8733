import type { Output } from '../facts/runtime.js';
import type { Frame } from '../image/engine/frames.js';
import { LimitError } from '../util/errors.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { sizeText } from '../util/text.js';

/** What the engine's log spends on each line besides its text. */
const LINE_OVERHEAD = 70;

/** The log rotates only far beyond the limit on output, so a log that was read whole has lost nothing. */
export const LOG_CONFIG = { Type: 'json-file', Config: { 'max-size': '64m', 'max-file': '2' } };

/** Keeps what came before a failure or the limit, beside a gap. */
export async function collectOutput(source: AsyncIterable<Frame[]>, prefix: string): Promise<Collected<Output[]>> {
  const gaps = new Gaps();
  const streams = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let size = 0;
  await gaps.attempt({ probe: 'output' }, async () => {
    for await (const frames of source) {
      for (const { stream, data } of frames) {
        streams[stream].push(data);
        size += data.length + LINE_OVERHEAD;
      }
      if (size > LIMITS.outputBytes)
        throw new LimitError(`more output than the limit of ${sizeText(LIMITS.outputBytes)}`);
    }
  });
  return gaps.with(
    Object.entries(streams).map(([name, parts]) => ({
      name: prefix + name,
      text: Buffer.concat(parts).toString(),
    })),
  );
}
