import { readdir } from 'node:fs/promises';
import * as z from 'zod';
import type { Container } from './container.js';
import type { Session } from './session.js';

const EMPTY_TAR = 'sha256:5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef';

/** An untagged image of a stopped container. It has the run's labels, so a sweep finds it. */
export async function commit(session: Session, container: Container, signal: AbortSignal): Promise<string> {
  const query = Object.entries({ container: container.id, pause: '0' });
  return (
    await session.engine.json(
      { method: 'POST', path: '/commit', query, body: { Labels: session.labelsForImage() } },
      z.object({ Id: z.string() }),
      signal,
    )
  ).Id;
}

/**
 * Whether a stopped container of ours has certainly changed no file. To list changes, the engine walks the whole
 * image, which takes a second for each 20,000 files; a commit reads only the container's own layer.
 */
export async function isUnchanged(
  session: Session,
  container: Container,
  layerCount: number,
  signal: AbortSignal,
): Promise<boolean> {
  const { engine } = session;
  const sized = { path: `/containers/${container.id}/json`, query: Object.entries({ size: '1' }) };
  const driver = z.object({ Data: z.object({ UpperDir: z.string().optional() }).nullish() }).nullish();
  const { SizeRw, GraphDriver } = await engine.json(
    sized,
    z.object({ SizeRw: z.number().nullish(), GraphDriver: driver }),
    signal,
  );
  if (SizeRw) return false;
  // Root on the engine's own machine can simply look at that layer. Its path holds a random id, so it is no other's.
  const written = await readdir(GraphDriver?.Data?.UpperDir ?? '').catch(() => undefined);
  if (written) return written.length === 0;
  const id = await commit(session, container, signal);
  try {
    const schema = z.object({ RootFS: z.object({ Layers: z.array(z.string()) }) });
    const { RootFS } = await engine.json({ path: `/images/${id}/json` }, schema, signal);
    return RootFS.Layers.slice(layerCount).every((diffId) => diffId === EMPTY_TAR);
  } finally {
    await session.remove('images', id);
  }
}
