import { createHash } from 'node:crypto';
import { Inflow } from '../../scan/inflow.js';
import { Spool } from '../../scan/spool.js';
import { messageOf } from '../../util/errors.js';
import { LIMITS } from '../../util/limits.js';
import type { Deadline } from '../../util/time.js';
import type { EngineImage } from '../engine/images.js';
import type { Session } from '../engine/session.js';
import type { OpenImage } from './open-image.js';

const PLACEHOLDER = 'never-started';
const WHY = 'the engine does not have all of its blobs, and no registry gave them';
const ADVICE = 'Let its registry be reached (not --pull never), or audit it with --source registry or from an archive';

/** The last resort: an image as one layer, with the files and settings that a container of it starts with. */
export async function openThroughContainer(
  image: EngineImage,
  { session, platform, deadline }: { session: Session; platform?: string; deadline: Deadline },
): Promise<OpenImage> {
  const spool = new Spool();
  const read = async (signal: AbortSignal): Promise<OpenImage> => {
    const settings = { Image: image.id, platform: session.engine.platformToAskFor(platform) };
    // The engine refuses a container with no command.
    const container = await session
      .create(settings, signal)
      .catch(() => session.create({ ...settings, Cmd: [PLACEHOLDER] }, signal));
    try {
      const { Config, platform: actual } = await container.inspect(signal);
      const { User, Env, Entrypoint, Cmd, WorkingDir, Volumes, Labels } = Config;
      const labels = Object.entries(Labels ?? {}).filter(([name]) => !(name in session.ownership.labels()));
      const hash = createHash('sha256');
      async function* hashed(): AsyncGenerator<Buffer> {
        for await (const chunk of container.export(signal)) {
          hash.update(chunk);
          yield chunk;
        }
      }
      const tar = await spool.collect(hashed(), LIMITS.layerBytes);
      const info = {
        ...image.info,
        platform: image.info.platform || (actual ?? session.engine.platform),
        config: {
          User,
          Env,
          Entrypoint,
          Cmd: Cmd?.[0] === PLACEHOLDER ? null : Cmd,
          WorkingDir,
          Volumes,
          Labels: Object.fromEntries(labels),
        },
        // No step made this layer.
        history: image.info.history.map((step) => ({ ...step, makesLayer: false })),
        diffIds: [`sha256:${hash.digest('hex')}`],
      };
      const reason = `${WHY}. Its files were read from a container, which does not show what a layer deleted. ${ADVICE}`;
      const blob = Inflow.of(tar);
      const layers = [{ size: tar.size, open: async () => blob }];
      return { origin: 'engine', info, layers, gaps: [{ probe: 'layers', reason }], close: async () => spool.close() };
    } finally {
      await session.remove('containers', container.id);
    }
  };
  return deadline.run(read).catch((error) => {
    spool.close();
    throw new Error(`${WHY}, nor did a container (${messageOf(error)}). ${ADVICE}`);
  });
}
