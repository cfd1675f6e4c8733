import { shellWord } from '../../util/text.js';
import type { Redacted } from '../draft.js';
import { removalAdvice } from '../files.js';
import type { LaterCopy } from './later-copies.js';

const TOOLCHAINS: [RegExp, string][] = [
  [/\/(pip\/_vendor\/|ensurepip\/|python-wheels\/|virtualenv\/seed\/|pip-[^/]+\.whl$)/, 'pip'],
  [/\/(setuptools|pkg_resources|wheel)\/(_?vendor(ed)?|extern)\//, 'setuptools'],
  [/\/(node_modules|nodejs)\/(npm|corepack|yarn|pnpm)(\/|$)/, 'npm or another package manager of Node'],
  [/\/(go|go-[\d.]+|golang|toolchain@[^/]+)\/src\/(cmd\/)?vendor\//, 'Go'],
  [/\/(\.?rustup|rustlib)\//, 'Rust'],
  [/\/(apache-)?maven[^/]*\/(lib|boot)\/|\/gradle[^/]*\/lib\//, 'Maven or Gradle'],
  [/\/(bundler|rubygems)\/vendor\//, 'RubyGems'],
  [/\/lib\/python[\d.]+\/(?!(site|dist)-packages)/, "Python's standard library"],
];

const CACHES: [RegExp, string][] = [
  [/\/_cacache\//, 'npm cache clean --force'],
  [/\/\.?yarn\/(v\d+|(berry\/)?cache)\//i, 'yarn cache clean'],
  [/pnpm[^/]*\/(store\/)?v\d+$/, 'pnpm store prune'],
  [/\/pip\/(http[^/]*|wheels)\//, 'pip cache purge'],
  [/\/(archive|sdists|wheels|built-wheels)-v\d+\//, 'uv cache clean'],
  [/(conda|mamba|forge)[^/]*\/pkgs\//, 'conda clean --all --force-pkgs-dirs'],
];

/** Offline builds read these, so they must not be emptied as a whole. */
const SHARED_STORE = /\/(pkg\/mod|registry\/(src|cache)|\.m2|modules-2|gems\/[\d.]+\/cache)\//;
const PACKED_RELEASE = /\.(whl|conda|crate|gem|tar(\.\w+)?|tgz)$/;

export const toolchainOf = (path: string): string | undefined =>
  TOOLCHAINS.find(([pattern]) => pattern.test(path))?.[1];

function removalOf(path: string, { name, isNamed }: Pick<LaterCopy, 'name' | 'isNamed'>): string | undefined {
  const word = shellWord(name);
  if (path.startsWith('/usr/lib/python3/dist-packages/'))
    return `Remove the Debian package that \`dpkg -S ${shellWord(path)}\` names.`;
  if (/-packages\/(pip|setuptools|wheel)$/.test(path))
    return "Install the work tree in its place, with that environment's `pip install -e .`.";
  if (/\/(site|dist)-packages\/[^/]+$/.test(path)) {
    return isNamed
      ? `Run \`pip uninstall ${word}\` with the pip of that environment, in the step that installs it, or install the work tree in its place.`
      : 'Run `pip uninstall` on the distribution whose RECORD lists it, in the step that installs it.';
  }
  if (path.includes('/node_modules/'))
    return `Remove what needs it (\`npm explain ${word}\`) in the step that installs it, or link it to the work tree.`;
  return path.includes('/gems/') ? `Run \`gem uninstall ${word}\` in the step that installs it.` : undefined;
}

function adviceWhereUnremovable(finding: Redacted<unknown>): string | undefined {
  if (finding.exposure === 'lower-layer') return removalAdvice(finding);
  const toolchain = toolchainOf(finding.path ?? '');
  return (
    toolchain &&
    `It is a part of ${toolchain}, which breaks without it. Drop the task, unless a toolchain without that code can run it.`
  );
}

/** For a name in `packages`, of which no other release may be there either. */
export const adviceForListed = (finding: Redacted<unknown>): string =>
  adviceWhereUnremovable(finding) ??
  'Uninstall it, and clear the caches of pip, conda and npm, in the step that installs it. If a tool needs it, put that tool where the agent cannot read it.';

/** How to be rid of a later copy without breaking the task. */
export function adviceFor(finding: Redacted<unknown>, copy: Pick<LaterCopy, 'name' | 'isNamed'>): string {
  const { name } = copy;
  const { path = '', isCopiedIn } = finding;
  const unremovable = adviceWhereUnremovable(finding);
  if (unremovable) return unremovable;
  const ignore = isCopiedIn ? ' It came with a COPY or ADD, so you can list it in .dockerignore.' : '';
  const pin = `If a tool needs it, pin ${name} to a release from before the base.${ignore}`;
  const cleaning = CACHES.find(([pattern]) => pattern.test(path))?.[1];
  if (cleaning) return `Empty this cache (\`${cleaning}\`) in the step that fills it. ${pin}`;
  if (SHARED_STORE.test(path))
    return `Delete this version of ${name} in the step that downloads it, and keep the rest of the cache. ${pin}`;
  // Nothing imports from these, so there are no files to put back.
  const removal = PACKED_RELEASE.test(path) ? removalAdvice({ ...finding, isCopiedIn: false }) : removalOf(path, copy);
  return removal
    ? `${removal} ${pin}`
    : `${removalAdvice(finding)} If something imports it, put the base's files in its place.`;
}
