/** What a file of a project is for, by its name. */

const LOCK_FILE =
  /(^|[/!])(\.?package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.(work\.)?sum|[^/]+\.(lock|lockfile))$/;
const REWRITTEN_MANIFEST = /(^|[/!])(package\.json|go\.mod)$/;
const MANIFEST =
  /(^|\/)(setup\.(py|cfg)|pyproject\.toml|tox\.ini|Pipfile|environment\.ya?ml|requirements[^/]*\.txt|Cargo\.toml|pom\.xml|Gemfile|[^/]+\.(gemspec|gradle(\.kts)?)|\.(npm|yarn)rc(\.yml)?)$/;
const BUILD_OUTPUT = /^(?!(.*\/)?src\/)(.*\/)?(dist|build|out|target)\/|\.(map|d\.[cm]?ts)$/;
const SAYS_GENERATED = [
  /@generated\b|\bDO NOT EDIT\b/,
  /^\W{1,9}((this )?(file|code|module) (is |was |has been )?)?(auto-?|automatically )?generated (by|from|with|automatically|code|file)\b/im,
  /^\W{1,9}(this (file|code|module) (is|was|has been) )?(auto-?|automatically )generated\b/im,
];

const CODE =
  /\.(pyc?|(ba|z)?sh|[cm]?[jt]sx?|rb|pl|php|lua|r|jl|go|rs|java|kt|scala|[ch](c|h|pp|xx)?|cs|exs?|hs|ml|bats)$/i;
const PROSE = /(?<!CMakeLists)\.(md|rst|txt|jsonl|eml)$/i;

export const isCode = (path: string): boolean => CODE.test(path);
export const isProse = (path: string): boolean => PROSE.test(path);

/** Programs keep these for themselves. */
export const isBookkeeping = (path: string): boolean => /\/(\.git|__pycache__|\.pytest_cache)\//.test(path);

export const isLockFile = (path: string): boolean => LOCK_FILE.test(path);

/** A package manager writes such a file when it installs. */
export const isWrittenByInstall = (path: string): boolean => LOCK_FILE.test(path) || REWRITTEN_MANIFEST.test(path);

/** It says what to install, and an image's build often pins a version in it. */
export const isManifest = (path: string): boolean => isWrittenByInstall(path) || MANIFEST.test(path);

export const isMinified = (path: string): boolean => /[.-]min\.([cm]?js|css)$/.test(path);

/** `path` starts at the top of the project. */
export const isBuildOutput = (path: string): boolean => BUILD_OUTPUT.test(path) || isMinified(path);

/** Whether a file's opening lines say that a program wrote it. */
export const saysGenerated = (data: Buffer): boolean =>
  SAYS_GENERATED.some((pattern) => pattern.test(data.toString('latin1', 0, 600)));

/** Any other path stays as it is. */
export const sourceOfPyc = (path: string): string =>
  path.replace(/__pycache__\/([^/.]+)\.[^/]*$/, '$1.py').replace(/\.py[co]$/, '.py');

/** What `patch`, git's merge tools and editors leave beside a file. The groups together are that file's path. */
const BACKUPS = [
  /^(.*)(?:\.(?:orig|rej|bak|old|save|backup|~\d+~)|(?<!\.~\d+)~)$/s,
  /^(.*\/)?\.([^/]+)\.(?:sw[mnop]|un~)$/s,
  /^(.*\/)?#([^/]+)#$/s,
  /^(.*)_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+(\.\w+)?$/s,
];

/** The files that this one is named like a backup of. */
export const originalsOfBackup = (path: string): string[] =>
  BACKUPS.flatMap((pattern) => pattern.exec(path)?.slice(1).join('') ?? []);
