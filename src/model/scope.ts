import { withoutTag } from './image.js';
import { matchesWildcard } from './patterns.js';
import { spellingsOf } from './reference.js';
import type { TargetSpec } from './spec.js';

/** Whether the `images` of an entry cover a target, however either spells the image. With none, they do. */
export function isInScope(patterns: string[] | undefined, { target, id, image, aliases = [] }: TargetSpec): boolean {
  if (!patterns) return true;
  const spellings = [image, ...aliases].flatMap((name) => [name, ...spellingsOf(name)]);
  const names = [target, id, ...spellings, ...spellings.map(withoutTag)];
  return patterns
    .flatMap((pattern) => [pattern, pattern.replace(/^(docker:\/\/)?(index\.(?=docker\.io\/))?/, '')])
    .some((pattern) => names.some((name) => matchesWildcard(pattern, name)));
}
