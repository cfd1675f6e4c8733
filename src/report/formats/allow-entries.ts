import type { Finding } from '../../checks/finding.js';
import { withoutTag } from '../../image/info.js';
import { isSameName, spellingsOf } from '../../image/reference.js';
import type { AllowEntry } from '../../task/policy.js';
import type { Gap } from '../../util/gaps.js';
import { literalGlob } from '../../util/glob.js';
import { lazily } from '../../util/shared.js';
import { groupBy } from '../../util/text.js';
import { imageNameOf } from '../baseline.js';
import { isStandIn } from '../copies.js';
import type { ImageReport } from '../report.js';

/** Any other tag may name a task. */
const VERSION_TAG = /^(:latest|:v\d[\d.]*|:\d+\.[\d.]+)?$/;

/** A glob for just the finding's path. There is none where the report masks or escapes a part of it. */
export const exactGlobOf = ({ path }: Finding): string | undefined =>
  path && !/\\x|\[redacted\]/.test(path) ? literalGlob(path) : undefined;

/** What has to be allowed to silence a finding. The files of a copy would be reported once the copy is allowed. */
export function findingsToAllow(finding: Finding): Finding[] {
  const { parts = [] } = finding;
  return [finding, ...(parts.length > 1 && !isStandIn(finding) ? parts : [])];
}

/** What the entries that silence a finding have to match. */
export function allowSubjectsOf(finding: Finding): Pick<AllowEntry, 'path' | 'fingerprint'>[] {
  return findingsToAllow(finding).map((each) => {
    const path = each.check === 'unexpected-file' && exactGlobOf(each);
    return path ? { path } : { fingerprint: each.fingerprint };
  });
}

const ANSWER_CHECKS = new Set([
  'git-answer',
  'answer-content',
  'answer-hint',
  'package-copy',
  'grader-input',
  'review',
  'protected-copy',
  'protected-readable',
]);

/** A forbidden file is often an answer. Its path may be an exception to the rule, but its fingerprint is of one task. */
export const concernsAnswer = ({ check }: { check: string }, { fingerprint }: { fingerprint?: string }): boolean =>
  ANSWER_CHECKS.has(check) || (check === 'forbidden-file' && fingerprint !== undefined);

/** An answer, or a gap that may hide one. */
export const isOfOneTask = (item: Finding | Gap): boolean => !('check' in item) || concernsAnswer(item, item);

/** It matches the image that it names, and no other. */
export const isLiteralScope = (scope: string): boolean => !/\*|\[redacted\]/.test(scope);

export type AllowScopes = (image: ImageReport, keepsTag: boolean) => string;

/**
 * Gives the `images` of an entry that is meant for one image. That is its id, which outlives a new version, unless the
 * id is a repository whose tags may be tasks. Even `1.2` may be one, so an entry for an answer keeps the tag.
 */
export function allowScopesIn(images: ImageReport[]): AllowScopes {
  const repositoryOf = (image: ImageReport): string => withoutTag(spellingsOf(imageNameOf(image))[0] ?? '');
  const byRepository = lazily(() => groupBy(images, repositoryOf));
  return (image, keepsTag) => {
    // A task that is built has no name but its id.
    if (image.built || !image.imageId) return image.id;
    const name = imageNameOf(image);
    const repository = withoutTag(name);
    const isAlone = byRepository().get(repositoryOf(image))?.length === 1;
    if (!isSameName(repository, image.id) || (isAlone && !keepsTag && VERSION_TAG.test(name.slice(repository.length))))
      return image.id;
    return name === repository ? (spellingsOf(name).at(-1) ?? name) : name;
  };
}
