/** What may be taken out of a package manager's cache, or of a folder of packed releases. */

import type { Scene } from '../../facts/scene.js';
import { withMembers } from '../../scan/entry.js';
import { baseName, isWithin, outerPath, parentOf } from '../../util/paths.js';
import { plural } from '../../util/text.js';
import type { Draft } from '../draft.js';
import type { Offer, RemovedRelease } from '../offer.js';
import { type Copy, flat } from './copy.js';
import { isAside, nameIn } from './names.js';

/** Builds read these in place, so an entry that another package needs cannot be missing. */
const STORE = /^.*?\/(pkg\/mod|registry\/(src|cache)|\.m2\/repository|modules-2|\.yarn\/(berry\/)?cache)(?=\/)/;

/** So do the builds of these, whose manifests are not read. */
const UNREAD_STORE = /^.*?\/(\.(nuget\/packages|pub-cache|ivy2|julia\/packages|cabal|stack|opam)|coursier)(?=\/)/;

/** These only spare a download. `entry` matches one package's folder below the root. Without it, each file is one. */
const DOWNLOADS: { root: RegExp; entry?: RegExp }[] = [
  { root: /^.*?\/_cacache(?=\/)/ },
  { root: /^.*?\/pip\/(http[^/]*|wheels)(?=\/)/ },
  { root: /^.*?\/\.?yarn\/v\d+(?=\/)/i, entry: /^.*?-\d+\.[^/]*/ },
  { root: /^.*(?=\/archive-v\d+\/)/, entry: /^(\/[^/]+){2}/ },
  { root: /^.*(?=\/(sdists|wheels|built-wheels)-v\d+\/)/, entry: /^(\/[^/]+){3,}/ },
  { root: /^.*?(conda|mamba|forge)[^/]*\/pkgs(?=\/)/, entry: /^.*?\/[^/]+-\d[^/-]*-[^/-]+(?=\/|$)/ },
];

const NAMED_LIKE_RELEASE = /-v?\d[\w.+-]*\.(whl|conda|crate|gem|tar\.\w+|tgz)$/;

export const storeOf = (path: string): string | undefined => (STORE.exec(path) ?? UNREAD_STORE.exec(path))?.[0];

/** Any run of marks may stand for another, and Go writes `!a` for `A`. */
const patternOf = (text: string): string =>
  (text.match(/[a-z\d]+/gi) ?? []).map((word) => [...word].join('!?')).join('[\\W_]+');

const shortNameOf = ({ own }: Copy): string => baseName(nameIn(own.ecosystem, own.name));

function releaseOf({ own, version }: Copy, isReadInPlace: boolean): RemovedRelease {
  return { ecosystem: own.ecosystem, name: own.name, version, isBaseVersion: version === own.version, isReadInPlace };
}

/** The start of a path in a store that spells the copy's name and then its version. */
function ownEntryIn(inStore: string, copy: Copy): string | undefined {
  const start = copy.own.name.startsWith('@') ? '[/-]' : '/!?';
  const between = String.raw`(?:[/.]v\d+)?(?:-npm|/@v)?[-@/]`;
  const version = copy.version ? patternOf(copy.version) : String.raw`v?\d`;
  return new RegExp(`^.*?${start}${patternOf(shortNameOf(copy))}${between}${version}[^/]*`, 'i').exec(inStore)?.[0];
}

function offerInStore(path: string, root: string, copy: Copy | undefined): Offer {
  if (!STORE.test(path)) return { refusal: `A build may need it in ${root}. Pin an earlier release.` };
  const entry = copy && ownEntryIn(path.slice(root.length), copy);
  if (!copy || !entry)
    return {
      refusal: `It is a part of another package in ${root}, which a build may need. Pin that to an earlier release.`,
    };
  // No manifest names the plugins that Maven runs by default, or on a command line.
  if (/maven-.*plugin$/.test(copy.own.name)) return { refusal: 'It is a Maven plugin, which a build may run.' };
  return { action: 'remove', path: root + entry, isRuledOut: true, cache: root, release: releaseOf(copy, true) };
}

/** Undefined for what is in no cache. `copy` is the one that it is, or belongs to. */
export function offerInCache(draft: Draft, copy: Copy | undefined, { view }: Scene): Offer | undefined {
  // Go's names have a "!" of their own.
  const path = copy && copy.witness.path !== copy.witness.node.path ? copy.place : (draft.path ?? '');
  const store = storeOf(path);
  if (store) return offerInStore(path, store, copy);
  const file = outerPath(path);
  for (const { root, entry } of DOWNLOADS) {
    const cache = root.exec(file)?.[0];
    if (cache === undefined) continue;
    const inCache = entry?.exec(file.slice(cache.length))?.[0];
    if (!inCache && !draft.file)
      return {
        refusal: `It cannot be removed from the cache ${cache} by itself, and the task may need the rest of that cache.`,
      };
    const removed = inCache ? cache + inCache : file;
    // uv runs tools from environments in its cache.
    if (view.tree.lookup(`${removed}/pyvenv.cfg`)) return undefined;
    return { action: 'remove', path: removed, isRuledOut: true, cache, release: copy && releaseOf(copy, false) };
  }
  return undefined;
}

/** The folder in an archive that stands for the project's own. */
function topOf({ files: [first], place }: Copy): string {
  if (!first) return place;
  let [top, own] = [flat(first.file.path), first.ownPath];
  while (top.length > place.length && baseName(top) === baseName(own)) [top, own] = [parentOf(top), parentOf(own)];
  return top;
}

/** How many files of its archive are no part of a copy, as in a packed cache or environment. */
function countOthers(copy: Copy): number {
  const { path, entry } = copy.witness.node;
  const members = entry.content ? [...withMembers({ path, size: entry.size, content: entry.content })] : [];
  const top = topOf(copy);
  return members.filter(({ path: inner, size, content }) => {
    const { ecosystem, name } = content.metadata?.release ?? {};
    const isOthersRecord =
      /-info\/[^/]+$/.test(inner) &&
      name &&
      nameIn(ecosystem, name) !== copy.own.key &&
      !isAside(flat(inner).slice(top.length));
    return size > 0 && !content.members && (!isWithin(flat(inner), top) || isOthersRecord);
  }).length;
}

/** For a wheel or a tarball, from which nothing runs. It goes only if it is one release. */
export function offerForPacked(path: string, copy: Copy | undefined): Offer {
  const isNamedSo =
    NAMED_LIKE_RELEASE.test(path) &&
    (!copy || new RegExp(String.raw`${patternOf(shortNameOf(copy))}-v?\d`, 'i').test(baseName(path)));
  if (!copy && !isNamedSo) return { refusal: 'The archive may have other packages that the task needs.' };
  const others = copy && !isNamedSo ? countOthers(copy) : 0;
  return others > 0
    ? {
        refusal: `The archive has ${plural(others, 'other file')} that the task may need. Pack it again without the copy.`,
      }
    : { action: 'remove', release: copy && releaseOf(copy, false) };
}
