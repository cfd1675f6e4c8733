import { buffer } from 'node:stream/consumers';
import type { Container } from '../image/engine/container.js';
import { commit } from '../image/engine/snapshot.js';
import { type PackedFile, packTar } from '../scan/archives/tar-writer.js';
import type { ProbeContext } from './context.js';

export async function copyInto(container: Container, files: PackedFile[], signal: AbortSignal): Promise<void> {
  if (files.length > 0) await container.putArchive('/', await buffer(packTar(files)), signal);
}

/**
 * An image with the files copied in and the setup done, for a command that starts on a read-only root or after a setup.
 * It carries the run's labels; the caller removes it.
 */
export async function stageImage(
  { imageId, platform }: { imageId: string; platform?: string },
  { files, setup, env }: { files: PackedFile[]; setup?: string; env: string[] },
  { session, signal }: ProbeContext,
): Promise<string> {
  const container = await session.create(
    { Image: imageId, platform, Entrypoint: ['/bin/sh', '-c', setup ?? ''], Cmd: [], User: '0:0', Env: env },
    signal,
  );
  try {
    await copyInto(container, files, signal);
    if (setup) {
      await container.start(signal);
      const code = await container.wait(signal);
      if (code !== 0) throw new Error(`setup exited with status ${code}`);
    }
    return await commit(session, container, signal);
  } finally {
    await session.remove('containers', container.id);
  }
}
