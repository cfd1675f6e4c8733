const NAMED_LIKE_ANSWER =
  /\/((fix|gold(en)?|solution|answer|reference|test)([_.-][\w.-]*)?\.(patch|diff)|solutions?(\.\w+)?|solve\.sh|oracle[^/]*|ground[_-]?truth[^/]*|(hidden|r2e)[_-]tests?(\.\w+)?)(?=\/|$)/i;

/** Where package managers and toolchains put other people's files. */
const INSTALLED =
  /^\/(usr\/(local\/)?(lib\w*|share|include|go)|lib\w*|etc|var\/(lib|cache))\/|\/(site-packages|dist-packages|node_modules|gems|pkgs|pkg\/mod|\.cargo|\.rustup|\.m2|\.gradle|\.git|__pycache__|(mini|ana)?conda\d?|jdk[^/]*)\//;

export const isInstalled = (path: string): boolean => INSTALLED.test(path);

/** The outermost part of a path that is named like an answer. */
export function answerLikePart(path: string): string | undefined {
  const match = isInstalled(path) ? undefined : NAMED_LIKE_ANSWER.exec(path);
  return match ? path.slice(0, match.index + match[0].length) : undefined;
}
