/** What a task may ask of a repository. A cut that would drop it is refused. */

import { Refusal } from '../../checks/offer.js';
import type { Refs } from '../../facts/git/refs.js';
import { codeOf } from '../../facts/scripts/code.js';
import { languageOf } from '../../facts/scripts/script.js';
import { splitVariable } from '../../image/info.js';
import { LIMITS } from '../../util/limits.js';
import { absolute, baseName } from '../../util/paths.js';
import type { ImageFiles } from '../image-files.js';

export interface TaskText {
  /** The start of a sentence, such as "The instruction". */
  subject: string;
  text: string;
  isProse?: boolean;
}

export interface TaskWords {
  id: string;
  texts: TaskText[];
  workdir?: string;
  /** As `NAME=value`. */
  env: string[];
}

const RUNS_GIT = /(?<![a-z])(git|checkout)(?![a-z])/i;
const SPEAKS_OF_GIT = /\b(git|branch(es)?|tag(s|ged)?|stash(ed)?|commits?|check(ed)? ?out)\b/i;
const ASSIGNMENT = /\b(\w+) ?= ?["']?(?:\$\{\w+:?-)?([\w./+-]+)/g;
const HOLDS_A_REF = /branch|commit|(^|_)(ref|rev|revision|tag|sha)(_|$)/i;
const SEARCHES_LOST_COMMITS = /\bgit\b.*\b(reflog(?! (expire|delete))|lost-found|(?<!no-)dangling|fsck.*unreachable)\b/;
/** SWE-smith has a branch for each task of an image, such as `owner__repo.1a2b3c4d.kind__x7k2m9qa`. */
const BRANCH_OF_A_TASK = /\/[\w.-]+__[\w.-]+\.[0-9a-f]{7,}\.[\w.-]+$/;
/** Files of commands that no one starts as scripts. */
const HOLDS_COMMANDS =
  /\/((GNU)?[Mm]akefile|justfile|package\.json|tox\.ini|\.?(bash\.)?bashrc|\.?(bash_)?profile)$|\.mk$/;
/** What a program reads from the work folder without being told to. */
const READ_BY: [RegExp, string][] = [
  [/\bmake\b/, 'Makefile makefile GNUmakefile'],
  [/\bjust\b/, 'justfile'],
  [/\b(npm|yarn|pnpm)\b/, 'package.json'],
  [/\btox\b/, 'tox.ini'],
];
const WAYS_OUT = "Keep the later commits out in the build, or drop them in the harness's start-up step.";

const wordsIn = (text: string): string[] =>
  text.split(/[^\w./+-]+|\.{2,}/).flatMap((word) => word.replace(/\.$/, '') || []);

/** What a shell runs as it starts. */
function startFilesIn({ view: { tree } }: ImageFiles): string[] {
  const homes = ['/root', ...Array.from(tree.lookup('/home')?.children?.values() ?? [], ({ path }) => path)];
  const own = homes.flatMap((home) => ['.bashrc', '.bash_profile', '.profile'].map((name) => `${home}/${name}`));
  return ['/etc/profile', '/etc/bash.bashrc', ...own];
}

/** The texts, and the image's scripts that they run, directly or through a shell script. */
function withScripts({ texts, workdir = '/', env }: TaskWords, files: ImageFiles): TaskText[] {
  const onPath =
    env
      .map(splitVariable)
      .findLast(([name]) => name === 'PATH')?.[1]
      .split(':') ?? [];
  const scripts = new Map<string, TaskText>();
  const callers = [...texts.flatMap(({ text, isProse }) => (isProse ? [] : text)), ...startFilesIn(files)];
  for (const caller of callers) {
    const implied = READ_BY.flatMap(([program, names]) => (program.test(caller) ? names : []));
    for (const word of new Set([caller, ...implied].flatMap(wordsIn))) {
      const folders = word.includes('/') ? [workdir] : [workdir, ...onPath];
      const [node] = folders.flatMap((folder) => files.view.tree.lookup(absolute(word, folder)) ?? []);
      if (node?.entry.content?.kind !== 'text' || scripts.has(node.path)) continue;
      const script = { name: node.path, text: files.read(node).read(0, LIMITS.documentBytes).toString() };
      const holdsCommands = languageOf(script) === 'shell' || HOLDS_COMMANDS.test(node.path);
      if (!holdsCommands && !/\.(py|[cm]?js|rb)$/.test(node.path) && !script.text.startsWith('#!')) continue;
      const text = codeOf(script).join('\n');
      scripts.set(node.path, { subject: `${node.path}, which the task runs,`, text });
      if (holdsCommands) callers.push(text);
    }
  }
  return [...texts, ...scripts.values()];
}

/** The words that may be given to git, each with the subject of its text. */
function revisionsIn(texts: TaskText[]): Map<string, string> {
  const revisions = new Map<string, string>();
  for (const { subject, text, isProse } of texts) {
    // A command or a list of arguments may go on in the next line.
    const lines = text.replace(/[,\\[(]\s*\n/g, ' ').split(/\n|&&|\|\|/);
    for (const line of lines.filter((each) => (isProse ? SPEAKS_OF_GIT : RUNS_GIT).test(each)))
      for (const word of wordsIn(line)) revisions.set(word, subject);
  }
  for (const { subject, text } of texts)
    for (const [, name = '', value = ''] of text.matchAll(ASSIGNMENT))
      if (HOLDS_A_REF.test(name) || revisions.has(name)) revisions.set(value, subject);
  // A checkout keeps its HEAD.
  revisions.delete('HEAD');
  return revisions;
}

/** In the order of `git rev-parse`, and last as `git checkout` guesses a remote's branch. */
function refNamed(word: string, refs: Refs, remotes: string[]): string | undefined {
  const prefixes = ['', 'refs/', 'refs/tags/', 'refs/heads/', 'refs/remotes/', ...remotes];
  return prefixes.map((prefix) => prefix + word).find((name) => refs.resolve(name));
}

/** Throws where the task may need one of the `dropped` objects of the folders that have these refs. */
export function checkNoneNeeded(allRefs: Refs[], dropped: Set<string>, task: TaskWords, files: ImageFiles): void {
  const refuse = (why: string): never => {
    throw new Refusal(`${why}, which would be lost with the later history. ${WAYS_OUT}`);
  };
  const texts = withScripts(task, files);
  const revisions = revisionsIn(texts);
  for (const refs of allRefs) {
    const isLost = (name: string): boolean => dropped.has(refs.resolve(name) ?? '');
    const names = refs.pointers.flatMap(({ name }) => (name.startsWith('refs/') ? name : []));
    const isOfTask = (name: string): boolean =>
      `${name}/`.toLowerCase().includes(`/${baseName(task.id).toLowerCase()}/`) || BRANCH_OF_A_TASK.test(name);
    const ofTask = names.find((name) => isOfTask(name) && isLost(name));
    if (ofTask) refuse(`The harness may check out ${ofTask}`);
    const remotes = [...new Set(names.flatMap((name) => /^refs\/remotes\/[^/]+\//.exec(name) ?? []))];
    for (const [word, subject] of revisions) {
      const name = refNamed(word, refs, remotes);
      if (name && isLost(name)) refuse(`${subject} names ${name}`);
    }
  }
  for (const [word, subject] of revisions)
    if (/^[0-9a-f]{7,64}$/.test(word) && [...dropped].some((id) => id.startsWith(word)))
      refuse(`${subject} names the object ${word.slice(0, 12)}`);
  const searcher = texts.find(({ text }) => SEARCHES_LOST_COMMITS.test(text));
  if (searcher) refuse(`${searcher.subject} looks for lost commits`);
}
