import type { TraceEvent } from '../facts/runtime.js';
import { absolute, decodeName } from '../util/paths.js';

/** What each call does to the paths in it, in their order. A symlink's target is not touched. */
const PATH_CALLS: Record<string, ('read' | 'write' | undefined)[]> = {
  ...Object.fromEntries(
    'creat truncate mkdir mkdirat rmdir unlink unlinkat mknod mknodat chmod fchmodat fchmodat2 chown lchown fchownat'
      .split(' ')
      .map((name) => [name, ['write']]),
  ),
  ...Object.fromEntries(['rename', 'renameat', 'renameat2'].map((name) => [name, ['write', 'write']])),
  link: ['read', 'write'],
  linkat: ['read', 'write'],
  symlink: [undefined, 'write'],
  symlinkat: [undefined, 'write'],
};
const OPENS = ['open', 'openat', 'openat2'];
const EXECS = ['execve', 'execveat'];
const FORKS = ['clone', 'clone3', 'fork', 'vfork'];
const NETWORK = ['connect', 'sendto', 'sendmsg', 'sendmmsg', 'bind'];
const LOOKUPS = 'stat lstat stat64 lstat64 newfstatat fstatat64 statx access faccessat faccessat2'.split(' ');
const CALLS = [...Object.keys(PATH_CALLS), ...OPENS, ...EXECS, ...FORKS, ...NETWORK, 'chdir', 'fchdir'];

/**
 * `-D` leaves the program as PID 1. `-xx` writes every string in hex, so no name can forge a line. `-y` shows the folder
 * that a relative path starts from. No argument is longer than `-s`. `?` passes over calls that an architecture lacks.
 */
export const STRACE_FLAGS = [
  '-f',
  '-D',
  '--seccomp-bpf',
  '-qq',
  '-v',
  '-y',
  '-xx',
  '-s',
  '131072',
  '-e',
  'signal=none',
  '-e',
  `trace=${CALLS.map((name) => `?${name}`)}`,
];

/** For which paths a program looks at, also without opening them. It leaves out environments and the network. */
export const PATH_FLAGS = [
  ...['-f', '-D', '--seccomp-bpf', '-qq', '-y', '-xx', '-e', 'signal=none', '-e'],
  `trace=${[...CALLS.filter((name) => !NETWORK.includes(name)), ...LOOKUPS].map((name) => `?${name}`)}`,
];

interface Call {
  pid: string;
  name: string;
  args: string;
  result: string;
}

/** Of a process. A child starts with its parent's. */
interface State {
  folder: string;
  program: string;
  /** The position of the call that started that program. */
  start: number;
}

const unhex = (text = ''): string => decodeName(Buffer.from(text.replaceAll('\\x', ''), 'hex'));
const stringsIn = (text = ''): string[] => Array.from(text.matchAll(/"([^"]*)"/g), (match) => unhex(match[1]));
const folderIn = (text: string): string | undefined => unhex(/<(\\x[^<>]*)>/.exec(text)?.[1]) || undefined;

/** A call that another process interrupts is written in two parts. One that never returned still counts. */
function callsOf(log: string): Call[] {
  const calls: Call[] = [];
  const unfinished = new Map<string, Call>();
  for (const line of log.split('\n')) {
    const [, pid = '', name, rest = ''] = /^(\d+) +(?:(\w+)\(|<\.\.\. \w+ resumed>)(.*)$/s.exec(line) ?? [];
    const call = name ? { pid, name, args: '', result: '' } : unfinished.get(pid);
    if (!call) continue;
    if (name) calls.push(call);
    const end = rest.lastIndexOf(' = ');
    call.args += end < 0 ? rest : rest.slice(0, end);
    if (end < 0) unfinished.set(pid, call);
    else call.result = rest.slice(end + 3);
  }
  return calls;
}

function addressesIn(args: string): string[] {
  const inet = args.matchAll(/sin6?_port=htons\((\d+)\)[^{}"]*"([^"]*)"/g);
  const local = args.matchAll(/sun_path=(@?)"([^"]*)"/g);
  return [
    ...Array.from(inet, ([, port, host]) => `${unhex(host).replace(/.*:.*/, '[$&]')}:${port}`),
    ...Array.from(local, ([, abstract, path]) => `unix:${abstract}${unhex(path)}`),
  ];
}

/** `/proc/self/root/a` is `/a`. */
function withoutProcLinks(path: string, folder: string): string {
  const [, link, rest] = /^\/proc\/[\w-]+\/(root|cwd)(\/.*)$/s.exec(path) ?? [];
  return rest ? absolute(`.${rest}`, link === 'cwd' ? folder : '/') : path;
}

function accessesOf({ name, args }: Call): ('read' | 'write' | undefined)[][] {
  if (!OPENS.includes(name)) return (PATH_CALLS[name] ?? []).map((access) => [access]);
  return [
    [args.includes('O_WRONLY') ? undefined : 'read', /O_(WRONLY|RDWR|CREAT|TRUNC)/.test(args) ? 'write' : undefined],
  ];
}

function eventsOf(call: Call, state: State): TraceEvent[] {
  const { name, args, result } = call;
  const error = /^-1 (\w+)/.exec(result)?.[1];
  if (NETWORK.includes(name)) return addressesIn(args).map((address) => ({ kind: 'network', address, error }));
  if (name === 'fchdir' && !error) state.folder = folderIn(args) ?? state.folder;
  if (name === 'fchdir' || FORKS.includes(name)) return [];
  if (args.startsWith('AT_FDCWD<')) state.folder = folderIn(args) ?? state.folder;

  const paths = Array.from(args.split('[')[0]?.matchAll(/(?:<([^<>]*)>, )?"([^"]*)"/g) ?? [], ([, from, path]) =>
    withoutProcLinks(absolute(unhex(path), from ? unhex(from) : state.folder), state.folder),
  );
  const [path] = paths;
  const isProgram = EXECS.includes(name);
  if (path === undefined)
    return error === 'EFAULT' || (isProgram && error) ? [] : [{ kind: 'hidden', isProgram, program: state.program }];
  if (LOOKUPS.includes(name)) return [{ kind: 'read', path, isLookup: true, error }];
  if (name === 'chdir' && error) return [{ kind: 'read', path, error }];
  if (name === 'chdir') state.folder = path;
  if (isProgram) {
    if (!error) state.program = path;
    const [argv = [], env = []] = Array.from(args.matchAll(/\[([^\]]*)\]/g), (match) => stringsIn(match[1]));
    return [{ kind: 'program', path, argv, env, error }];
  }
  return accessesOf(call).flatMap((kinds, at) =>
    kinds.flatMap((kind) => {
      const isMoved = (at === 0 && name.startsWith('rename')) || undefined;
      const isFolder = args.includes('O_DIRECTORY') || undefined;
      return kind && paths[at] ? { kind, path: paths[at], real: folderIn(result), isMoved, isFolder, error } : [];
    }),
  );
}

/** Reads a log written with `STRACE_FLAGS` or `PATH_FLAGS`. `folder` is where the first process started. */
export function parseTrace(log: string, folder: string): TraceEvent[] {
  const calls = callsOf(log);
  // A child may make calls before its parent's fork returns, so parents are found first.
  const parents = new Map(calls.filter(({ name }) => FORKS.includes(name)).map(({ pid, result }) => [result, pid]));
  const states = new Map<string, State>();
  return calls.flatMap((call, at) => {
    const state = states.get(call.pid) ?? { folder, program: '', start: 0, ...states.get(parents.get(call.pid) ?? '') };
    states.set(call.pid, state);
    const events = eventsOf(call, state);
    if (events.some(({ kind, error }) => kind === 'program' && !error)) state.start = at;
    for (const event of events) event.by = event.kind === 'program' ? at : state.start;
    return events;
  });
}
