import { DockerfileParser } from 'dockerfile-ast';
import { isImageName } from '../model/reference.js';

/** The images that a Dockerfile builds on or copies from, as far as its own arguments tell. */
export function baseImagesOf(text: string, args: Record<string, string>): string[] {
  const dockerfile = DockerfileParser.parse(text);
  const values = new Map<string, string>();
  const expand = (word: string): string =>
    word.replace(
      /\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})/g,
      (_, bare, braced, fallback = '') => values.get(bare ?? braced) || fallback,
    );
  for (const property of dockerfile.getInitialARGs().flatMap((arg) => arg.getProperties())) {
    const name = property.getName();
    values.set(name, args[name] ?? expand(property.getValue() ?? ''));
  }
  const stages = new Set(['scratch']);
  const images = dockerfile
    .getDirectives()
    .flatMap((each) => (each.getName().toLowerCase() === 'syntax' ? each.getValue() : []));
  for (const from of dockerfile.getFROMs()) {
    const image = expand(from.getImage() ?? '');
    if (!stages.has(image.toLowerCase())) images.push(image);
    stages.add(from.getBuildStage()?.toLowerCase() ?? '');
  }
  const copied = dockerfile.getCOPYs().map((copy) => expand(copy.getFromFlag()?.getValue() ?? ''));
  images.push(...copied.filter((name) => !stages.has(name.toLowerCase()) && !/^\d*$/.test(name)));
  return [...new Set(images)].filter(isImageName);
}
