import type { Scene } from '../../facts/scene.js';
import type { FileNode } from '../../facts/view/file-tree.js';
import { absolute, isWithin } from '../../util/paths.js';
import { groupBy, someOf, uniqueBy } from '../../util/text.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { locate } from '../files.js';
import { type Trusted, trustedPlaces } from './tools.js';

export type WritableFacts =
  | { kind: 'relative'; entries: string[] }
  | {
      kind: 'writable';
      role: Opened['role'];
      exists: boolean;
      /** The file or folder whose owner or mode lets the agent in, where that is not the place itself. */
      cause?: string;
      /** The other places that the same cause opens. */
      others: string[];
    };

type Opened = { role: Exclude<Trusted['role'], 'relative'>; path: string; cause: FileNode };

const MOST_SHOWN = 5;

function relativeEntries(places: Trusted[], { workdir }: Scene): Draft<WritableFacts>[] {
  const entries = [...new Set(places.flatMap(({ role, path }) => (role === 'relative' ? path : [])))];
  const [first] = entries;
  if (first === undefined) return [];
  const facts: WritableFacts = { kind: 'relative', entries };
  return [{ severity: 'warning', place: 'file', path: absolute(first, workdir), identity: 'relative', facts }];
}

function draftOf([{ role, path, cause }, ...rest]: [Opened, ...Opened[]], { view }: Scene): Draft<WritableFacts> {
  const node = view.tree.lookup(path);
  const paths = [path, ...rest.map((each) => each.path)];
  const others = paths.slice(1).filter((each) => !paths.some((outer) => outer !== each && isWithin(each, outer)));
  const isCause = node === cause;
  return {
    ...(node && isCause ? locate(node, path) : { place: 'file', path, layer: cause.layer }),
    // It tells who can read a file, which is not the point here.
    exposure: undefined,
    severity: 'warning',
    identity: 'writable',
    facts: { kind: 'writable', role, exists: node !== undefined, cause: isCause ? undefined : cause.path, others },
  };
}

/** What the verifier relies on and the agent can write, with one finding for each file or folder that lets it. */
export function writablePlaces(scene: Scene): Draft<WritableFacts>[] {
  const { view } = scene;
  const places = trustedPlaces(scene);
  const opened = places.flatMap(({ role, path }): Opened[] => {
    if (role === 'relative') return [];
    const cause = view.writableOnWayTo(path);
    return cause ? [{ role, path, cause }] : [];
  });
  const groups = groupBy(
    uniqueBy(opened, ({ path, cause }) => `${view.tree.realPath(path)}\0${cause.path}`),
    ({ cause }) => cause.path,
  );
  return [...relativeEntries(places, scene), ...Array.from(groups.values(), (group) => draftOf(group, scene))];
}

const ROLES: Record<Opened['role'], string> = {
  path: "this folder, in which PATH looks for the verifier's tools",
  program: 'this program, which the tests are run with',
  packages: "this part of Python's packages, which the tests load",
  tests: 'the folder that the tests are put into',
};

export function wordWritable({ facts, path }: Redacted<WritableFacts>): Wording {
  if (facts.kind === 'relative') {
    const entries = facts.entries.map((entry) => (entry ? `"${entry}"` : 'an empty entry'));
    return {
      message: `PATH has ${someOf(entries)} before the verifier's tools, so they are looked for from whichever folder the tests are in, such as the agent's own.`,
      fix: 'Keep only absolute folders in PATH. An empty entry comes from a colon at its start, or two in a row.',
    };
  }
  const { role, exists, cause, others } = facts;
  const why = cause ? `, since it can write ${cause}` : '';
  const more = others.length > 0 ? ` The same goes for ${someOf(others, MOST_SHOWN)}.` : '';
  return {
    message: `The agent can ${exists ? 'change' : 'create'} ${ROLES[role]}${why}.${more}`,
    fix:
      role === 'path'
        ? `Put it last in PATH or leave it out, and let the agent's own shell add it. Or let only root write ${cause ?? path}.`
        : `Let only root write ${cause ?? path}, or run the tests in a container of their own.`,
  };
}
