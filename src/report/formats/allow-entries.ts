import type { Finding } from '../../checks/finding.js';
import { withoutTag } from '../../image/info.js';
import { isSameName, spellingsOf } from '../../image/reference.js';
import type { AllowEntry } from '../../task/policy.js';
import { literalGlob } from '../../util/glob.js';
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

/**
 * Gives the `images` of an entry that is meant for one image. That is its id, which outlives a new version, unless the
 * id is a repository whose tags may be tasks.
 */
export function allowScopesIn(images: ImageReport[]): (image: ImageReport) => string {
  const repositoryOf = (image: ImageReport): string => withoutTag(spellingsOf(imageNameOf(image))[0] ?? '');
  const byRepository = groupBy(images, repositoryOf);
  return (image) => {
    const name = imageNameOf(image);
    const repository = withoutTag(name);
    const isAlone = byRepository.get(repositoryOf(image))?.length === 1;
    if (!isSameName(repository, image.id) || (isAlone && VERSION_TAG.test(name.slice(repository.length))))
      return image.id;
    return name === repository ? (spellingsOf(name).at(-1) ?? name) : name;
  };
}
