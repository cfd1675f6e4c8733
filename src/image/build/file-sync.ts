import { once } from 'node:events';
import type { ServerDuplexStream } from '@grpc/grpc-js';
import type { HostEntry } from '../../scan/archives/tar-writer.js';
import type { Messages } from './messages.js';

type Packet = Messages['Packet'];

const PACKET = { stat: 0, request: 1, data: 2, finish: 3, error: 4 };

/** The builder takes modes as Go's os.FileMode has them. */
function goMode({ type, mode }: HostEntry): number {
  const kind = { file: 0, directory: 2 ** 31, symlink: 2 ** 27 }[type];
  const special = (mode & 0o4000 ? 2 ** 23 : 0) + (mode & 0o2000 ? 2 ** 22 : 0) + (mode & 0o1000 ? 2 ** 20 : 0);
  return kind + special + (mode & 0o777);
}

/** Sends a folder as BuildKit wants it: first the list, then the bytes of each file that it asks for by position. */
export function sendFolder(call: ServerDuplexStream<Packet, Packet>, entries: HostEntry[]): void {
  const closed = new AbortController();
  call.once('close', () => closed.abort());
  const send = async (packet: Packet): Promise<void> => {
    closed.signal.throwIfAborted();
    if (!call.write(packet)) await once(call, 'drain', { signal: closed.signal });
  };
  const sendList = async (): Promise<void> => {
    for (const entry of entries) {
      const { name: path, size, mtime, linkname } = entry;
      await send({
        type: PACKET.stat,
        stat: { path, mode: goMode(entry), size, modTime: `${mtime.getTime()}000000`, linkname },
      });
    }
    await send({ type: PACKET.stat });
  };
  const sendFile = async (id: number): Promise<void> => {
    const entry = entries[id];
    if (entry?.type !== 'file') throw new Error('the builder asked for a file that was not offered');
    for await (const data of entry.read()) if (data.length > 0) await send({ type: PACKET.data, id, data });
    await send({ type: PACKET.data, id });
  };
  let queue = Promise.resolve();
  const enqueue = (step: () => Promise<void>): void => {
    queue = queue.then(step).catch((error) => {
      if (!closed.signal.aborted && !call.writableEnded)
        call.end({ type: PACKET.error, data: Buffer.from(error.message) });
      closed.abort();
    });
  };
  enqueue(sendList);
  call.on('data', ({ type, id = 0 }: Packet) => {
    if (type === PACKET.request) enqueue(() => sendFile(id));
    else enqueue(() => send({ type: PACKET.finish }).then(() => void call.end()));
  });
}
