import { type PackedFile, packTar } from '../../scan/archives/tar-writer.js';
import { Bytes } from '../../scan/bytes.js';
import { loadImage } from '../engine/images.js';
import type { Session } from '../engine/session.js';
import { sha256Of } from '../registry/documents.js';

/**
 * Loads an image for the probes, and returns its id. It has no tag, and the run's labels make it an image of its own,
 * so removing it cannot touch one that the user has.
 */
export async function loadIntoEngine(
  configFile: Buffer,
  layers: Bytes[],
  session: Session,
  signal: AbortSignal,
): Promise<string> {
  const file = JSON.parse(configFile.toString());
  file.config = { ...file.config, Labels: { ...file.config?.Labels, ...session.labelsForImage() } };
  const config = Buffer.from(JSON.stringify(file));
  const packed = (name: string, bytes: Bytes): PackedFile => ({ name, bytes, mode: 0o644 });
  const manifest = { Config: `${sha256Of(config).slice(7)}.json`, Layers: layers.map((_, at) => `${at}.tar`) };
  const tar = packTar([
    packed('manifest.json', Bytes.of(Buffer.from(JSON.stringify([manifest])))),
    packed(manifest.Config, Bytes.of(config)),
    ...layers.map((bytes, at) => packed(`${at}.tar`, bytes)),
  ]);
  const id = /sha256:[0-9a-f]{64}/.exec((await loadImage(session.engine, tar, signal)).join('\n'))?.[0];
  if (!id) throw new Error('the engine did not load the image');
  return id;
}
