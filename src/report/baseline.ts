import type { Finding } from '../checks/finding.js';
import { withoutTag } from '../image/info.js';
import { isSameName, spellingsOf } from '../image/reference.js';
import type { Severity } from '../task/policy.js';
import type { NamedTarget } from '../task/scope.js';
import { digestOf, groupBy } from '../util/text.js';
import { type ImageReport, rankOf } from './report.js';
import { statusOf } from './verdict.js';

/** An image of a report, or a target that has yet to be audited. */
export type Named = Pick<ImageReport, 'id' | 'target' | 'image' | 'tag' | 'built'>;

/** A tag that is spelled like a task, not like a version: `pr-1234`, `task_17`, `django__django-11099`. */
const TASK_TAG = /:([^:/]*[-_.])?(pr|task|instance|issue)[-_.]?\d[^:/]*$|:[^:/]*__[^:/]*$/;

/** A built image's tag depends on where the checkout is, so its task names it. */
const targetOf = ({ image, target, built }: Named): string => (built ? target : image || target);
export const imageNameOf = (image: Named): string => image.tag ?? targetOf(image);
/** As the `images` of an entry know it. */
export const namedTargetOf = ({ target, id, image = target, tag }: Named): NamedTarget => ({
  ...{ target, id, image },
  aliases: tag ? [tag] : [],
});
const keyOf = (name: string): string => spellingsOf(name)[0] ?? name;

/** The words of a tag of several parts, less those that tell a version: `fix-ledger-v2` has `fix` and `ledger`. */
function wordsOf(name: string): string[] {
  const parts = name.slice(withoutTag(name).length + 1).split(/[-_.]/);
  return parts.length > 1 ? parts.filter((word) => /^[a-z]{3,}$/i.test(word)) : [];
}

/** It has no task id, and is known by its repository alone. */
const hasNoTaskId = (image: Named): boolean => isSameName(withoutTag(imageNameOf(image)), image.id);

/** For images with no task id: whether their tags are spelled like two tasks. */
function areTaskTags(a: Named, b: Named): boolean {
  const names = [a, b].filter(hasNoTaskId).map(imageNameOf);
  const [first = [], second = []] = names.map(wordsOf);
  const areTitles = first.length > 0 && second.length > 0 && first.join() !== second.join();
  return names.length === 2 && (areTitles || names.every((name) => TASK_TAG.test(name)));
}

/**
 * The names under which an image is looked up. A report without `tag` has an archive's tag only at the end of `image`.
 */
function keysOf(image: Named): string[] {
  const target = targetOf(image);
  const member = image.image?.startsWith(`${image.target}:`) ? [target.slice(image.target.length + 1)] : [];
  return [imageNameOf(image), ...member, target].map(keyOf);
}

/**
 * Finds what stands for an image in another report: the image of its id and name. Under another name, such as a new
 * tag, the id is enough only where each side has one image of that id, since otherwise the tags are tasks.
 */
export function counterpartsIn<T extends Named>(others: T[], own: Named[]): (image: Named) => T[] {
  const idOf = ({ id }: Named): string => keyOf(id);
  const [othersById, ownById] = [groupBy(others, idOf), groupBy(own, idOf)];
  const byName = groupBy(
    others.flatMap((other) => [...new Set(keysOf(other))].map((key) => ({ other, key }))),
    ({ other, key }) => `${idOf(other)} ${key}`,
  );
  const ownTargets = new Set(own.map((image) => keyOf(targetOf(image))));
  const isOneImage = (images: Named[]): boolean =>
    images.every((each) => keyOf(imageNameOf(each)) === keyOf(imageNameOf(images[0] ?? each)));
  return (image) => {
    const named = keysOf(image)
      .flatMap((key) => byName.get(`${idOf(image)} ${key}`) ?? [])
      .map(({ other }) => other)
      // One file may hold another image today.
      .filter((other) => !other.tag || !image.tag || isSameName(other.tag, image.tag));
    if (named.length > 0) return [...new Set(named)];
    const candidates = othersById.get(idOf(image)) ?? [];
    const isAnothersTask = (other: Named): boolean =>
      areTaskTags(other, image) ||
      (targetOf(other) !== targetOf(image) && !other.image && ownTargets.has(keyOf(targetOf(other))));
    const mayBeRenamed =
      isOneImage(candidates) && isOneImage(ownById.get(idOf(image)) ?? []) && !candidates.some(isAnothersTask);
    return mayBeRenamed ? candidates : [];
  };
}

/** A stored finding without `holds` names one answer, in its message. That of a repository names none. */
function hasSeenAnswers(old: Finding, { holds, file }: Finding): boolean {
  if (!holds) return true;
  if (old.holds) return holds.every((answer) => old.holds?.includes(answer));
  const [first = '', ...more] = holds;
  return (
    old.check === 'git-answer' || (old.message.includes(first) && (more.length === 0 || old.file?.size === file?.size))
  );
}

const isRenamed = (other: Named, image: Named): boolean => !keysOf(other).some((key) => keysOf(image).includes(key));

/** Another tag of a repository may be another task, and so may the same id in another repository. */
function isSameTask(other: Named, image: Named): boolean {
  if (!hasNoTaskId(image)) return isSameName(withoutTag(imageNameOf(other)), withoutTag(imageNameOf(image)));
  return other.tag && image.tag ? isSameName(other.tag, image.tag) : !isRenamed(other, image);
}

/** For two findings of one fingerprint. A secret's has its value's digest. Of a folder, the report has only what it says. */
function hasSameBytes(old: Finding, now: Finding): boolean {
  if (now.check === 'secret') return true;
  if (old.file?.sha256 || now.file?.sha256) return old.file?.sha256 === now.file?.sha256;
  const told = ({ file, message, evidence, parts }: Finding): unknown[] => [
    file?.size,
    message,
    evidence,
    parts?.map((part) => part.file?.sha256),
  ];
  return digestOf(told(old)) === digestOf(told(now));
}

/** The findings, and those that are folded into them. */
export const withParts = (findings: Finding[]): Finding[] => findings.flatMap((each) => [each, ...(each.parts ?? [])]);

/**
 * Whether the counterparts of an image have a finding. One that has grown graver, or that gives away another answer, is
 * new. So is one with other bytes, unless they are surely the same task.
 */
export function isKnownIn(images: ImageReport[], image: Named): (finding: Finding) => boolean {
  const seen = groupBy(
    images.flatMap(({ findings }) => withParts(findings)),
    ({ fingerprint }) => fingerprint,
  );
  const areSameTask = images.every((other) => isSameTask(other, image));
  const isSame = (old: Finding, now: Finding): boolean =>
    rankOf(old) <= rankOf(now) && hasSeenAnswers(old, now) && (areSameTask || hasSameBytes(old, now));
  // A report from before a check existed may list its file under `unopened`.
  const wasListed = ({ check, path, severity }: Finding): boolean =>
    severity !== 'error' &&
    areSameTask &&
    images.some(
      ({ checks, unopened }) =>
        unopened.some((each) => each.path === path) &&
        ![...checks.ran, ...checks.skipped.map((each) => each.check)].includes(check),
    );
  const isKnown = (finding: Finding): boolean =>
    seen.get(finding.fingerprint)?.some((old) => isSame(old, finding)) ?? wasListed(finding);
  // A report may have the files of a copy one by one, and no finding for the copy itself.
  const isKnownByParts = (finding: Finding): boolean => {
    const known = finding.parts?.filter((part) => rankOf(part) <= rankOf(finding) && isKnown(part)) ?? [];
    const holds = finding.parts?.flatMap((part) => (rankOf(part) <= rankOf(finding) ? (part.holds ?? []) : [])) ?? [];
    return known.length > 0 && holds.every((answer) => known.some((part) => part.holds?.includes(answer)));
  };
  return (finding) => isKnown(finding) || isKnownByParts(finding);
}

/** The image with `known` set on just those findings that its counterparts have, and the status that follows. */
export function underBaseline(image: ImageReport, counterparts: ImageReport[], failOn: Severity): ImageReport {
  const isKnown = isKnownIn(counterparts, image);
  const findings = image.findings.map(({ known: _, ...finding }) =>
    isKnown(finding) ? { ...finding, known: true } : finding,
  );
  const [other] = findings.some((finding) => 'known' in finding) ? counterparts : [];
  return {
    ...image,
    knownFrom: other && isRenamed(other, image) ? imageNameOf(other) : undefined,
    findings,
    status: statusOf({ findings, gaps: image.gaps }, failOn),
  };
}
