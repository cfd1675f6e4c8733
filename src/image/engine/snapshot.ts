import * as z from 'zod';
import type { Container } from './container.js';
import type { Session } from './session.js';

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
