import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import { LoggedError, messageOf } from '../../util/errors.js';
import { parseReply } from '../engine/client.js';
import { decode } from './messages.js';

/** Far more than is shown, so that a secret which spans lines is still whole when it is masked. */
const KEPT = 256 * 1024;

const eventSchema = z
  .object({
    id: z.string(),
    stream: z.string(),
    aux: z.union([z.string(), z.object({ ID: z.string().optional() })]),
    error: z.string(),
    errorDetail: z.object({ message: z.string().optional() }),
  })
  .partial();

/** Follows the reply of either builder, and returns the image's id. A failure carries the end of the log. */
export async function followBuild(reply: AsyncIterable<Buffer>, variables: string[]): Promise<string> {
  let log = '';
  let imageId: string | undefined;
  const begun = new Set<string>();
  const decoder = new StringDecoder();
  const append = (text: string): void => {
    log += text;
    if (log.length > 2 * KEPT) log = log.slice(-KEPT).replace(/^.*/, '');
  };
  try {
    for await (const line of createInterface({ input: Readable.from(reply) })) {
      if (!line.trim()) continue;
      const { id, stream, aux, error, errorDetail } = parseReply(line, eventSchema);
      // A failed build still has status 200.
      if (error || errorDetail) throw new Error(errorDetail?.message ?? error ?? 'the engine gave no reason');
      append(stream ?? '');
      if (typeof aux === 'object') imageId = aux.ID ?? imageId;
      if (id !== 'moby.buildkit.trace' || typeof aux !== 'string') continue;
      const { steps, outputs } = decode('Status', Buffer.from(aux, 'base64'));
      for (const { digest, name, started } of steps) {
        if (started.length > 0 && !begun.has(digest) && !name.startsWith('[internal]')) append(`\n${name}\n`);
        if (started.length > 0) begun.add(digest);
      }
      for (const { data } of outputs) append(decoder.write(Buffer.from(data)));
    }
    if (!imageId) throw new Error('the builder ended without naming an image');
    return imageId;
  } catch (error) {
    throw new LoggedError(`the build failed: ${messageOf(error)}`, { text: stripVTControlCharacters(log), variables });
  }
}
