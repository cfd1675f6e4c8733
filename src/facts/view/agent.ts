import type { Metadata } from '../../scan/entry.js';
import type { FileNode, FileTree } from './file-tree.js';

export interface Agent {
  name: string;
  uid: number;
  gids: Set<number>;
  /** Root, or root by way of passwordless sudo. */
  readsAll: boolean;
  writesAll: boolean;
  /** False for a name that the image does not know. Such an agent is judged as an ordinary user. */
  exists: boolean;
}

const NOBODY = 65534;
export const SUDO_PATHS = ['/usr/bin/sudo', '/bin/sudo', '/usr/local/bin/sudo'];
export const ACCOUNT_PATHS = ['/etc/passwd', '/etc/group', '/etc/sudoers', '/etc/sudoers.d'];

const metadataOf = (node: FileNode | undefined): Metadata => node?.entry.content?.metadata ?? {};
const asId = (text: string | undefined): number | undefined => (/^\d+$/.test(text ?? '') ? Number(text) : undefined);

export const isRoot = (user: string): boolean => /^(root|0)?(:|$)/.test(user);

/** `user` is as Docker takes it: a name or uid, with an optional `:group`. */
export function resolveAgent(tree: FileTree, user: string): Agent {
  const [who = '', group] = user.split(':');
  const { users = [] } = metadataOf(tree.lookup('/etc/passwd'));
  const { groups = [] } = metadataOf(tree.lookup('/etc/group'));
  const account = users.find(({ name }) => name === who) ?? users.find(({ uid }) => uid === asId(who));
  const uid = isRoot(user) ? 0 : (account?.uid ?? asId(who));
  const namedGroup = groups.find(({ name }) => name === group)?.gid ?? asId(group);
  // With a group given, the engine leaves the user's other groups out.
  const memberships = groups.filter(({ members }) => account && members.includes(account.name));
  const gids = new Set(group ? [namedGroup ?? NOBODY] : [account?.gid ?? 0, ...memberships.map(({ gid }) => gid)]);

  const sudoFiles = [tree.lookup('/etc/sudoers'), ...(tree.lookup('/etc/sudoers.d')?.children?.values() ?? [])];
  const groupNames = groups
    .filter((each) => gids.has(each.gid) || memberships.includes(each))
    .map(({ name }) => `%${name}`);
  const principals = new Set(['ALL', account?.name, `#${uid}`, ...groupNames]);
  const hasSudo = (list: 'sudoers' | 'sudoWriters'): boolean =>
    SUDO_PATHS.some((path) => tree.lookup(path, false)) &&
    sudoFiles.some((file) => metadataOf(file)[list]?.some((principal) => principals.has(principal)));
  return {
    name: user || 'root',
    uid: uid ?? NOBODY,
    gids: uid === undefined ? new Set() : gids,
    readsAll: uid === 0 || hasSudo('sudoers'),
    writesAll: uid === 0 || hasSudo('sudoWriters'),
    exists: uid !== undefined && (!group || namedGroup !== undefined || uid === 0),
  };
}
