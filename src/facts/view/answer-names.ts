import { isInstalled } from './packages.js';

const NAMED_LIKE_ANSWER =
  /\/((fix|gold(en)?|solution|answer|reference|test)([_.-][\w.-]*)?\.(patch|diff)|solutions?(\.\w+)?|solve\.sh|oracle[^/]*|ground[_-]?truth[^/]*|(hidden|r2e)[_-]tests?(\.\w+)?)(?=\/|$)/i;

/** The outermost part of a path that is named like an answer. */
export function answerLikePart(path: string): string | undefined {
  const match = isInstalled(path) ? undefined : NAMED_LIKE_ANSWER.exec(path);
  return match ? path.slice(0, match.index + match[0].length) : undefined;
}
