import { withoutTag } from './image.js';
import { matchesWildcard } from './patterns.js';
import { spellingsOf } from './reference.js';
import type { TargetSpec } from './spec.js';

const namesBySpec = new WeakMap<TargetSpec, string[]>();

function namesOf(spec: TargetSpec): string[] {
  const known = namesBySpec.get(spec);
  if (known) return known;
  const spellings = [spec.image, ...(spec.aliases ?? [])].flatMap((name) => [name, ...spellingsOf(name)]);
  const names = [...new Set([spec.target, spec.id, ...spellings, ...spellings.map(withoutTag)])];
  namesBySpec.set(spec, names);
  return names;
}

/** Whether the `images` of an entry cover a target, however either spells the image. With none, they do. */
export function isInScope(patterns: string[] | undefined, spec: TargetSpec): boolean {
  const covers = (pattern: string): boolean => namesOf(spec).some((name) => matchesWildcard(pattern, name));
  const isPrefixed = /^(docker:\/\/(index\.(?=docker\.io\/))?|index\.(?=docker\.io\/))/;
  return (
    patterns?.some((each) => covers(each) || (isPrefixed.test(each) && covers(each.replace(isPrefixed, '')))) ?? true
  );
}
