import { randomBytes } from 'node:crypto';
import type { ContainerFiles, Process } from '../facts/runtime.js';
import { LIMITS } from '../util/limits.js';
import { absolute, decodeName, isWithin } from '../util/paths.js';
import type { ProbeContext } from './context.js';
import { type Shell, stdoutOf } from './shells.js';

export interface SurveyedProcess extends Process {
  pid: string;
  /** `uid:gid` */
  owner: string;
  envIsRead: boolean;
}

export interface Survey {
  processes: SurveyedProcess[];
  listed: ContainerFiles['listed'];
  /** The folders that the shell saw to be empty. */
  empty: string[];
}

// One exec for everything, since an exec costs as much as a container's start. The output is binary, so a random
// marker divides it. The script reads its own command line to show that `cat` works, and its last line shows that it ended.
const SCRIPT = `
part() { echo "$MARK$1"; }
part self; cat /proc/$$/cmdline
for p in \${PIDS:-/proc/[0-9]*}; do
  [ "$p" = "/proc/$$" ] && continue
  part "status \${p#/proc/}"
  while read -r key value rest; do case $key in State:|Uid:|Gid:) echo "$key $value";; esac; done < "$p/status"
  part cmdline; cat "$p/cmdline" || part denied
  part environ; cat "$p/environ" || part denied
  [ -e "$p" ] || part gone
done 2>/dev/null
for d; do
  seen=
  for f in "$d"/* "$d"/.[!.]* "$d"/..?*; do if [ -e "$f" ] || [ -L "$f" ]; then seen=1; break; fi; done
  if [ -z "$seen" ] && { [ ! -e "$d" ] || { [ -r "$d" ] && [ -x "$d" ]; }; }; then part "empty $d"; fi
done
if [ $# -gt 0 ]; then
  part socket; find -H "$@" -type s -print0
  part file; find -H "$@" ! -type d ! -type s -print0
fi 2>/dev/null
part end`;

function splitAtNul(body: string): string[] {
  const words = body.split('\0');
  if (words.at(-1) === '') words.pop();
  return words.map((word) => decodeName(Buffer.from(word, 'latin1')));
}

export function parseSurvey(output: Buffer, marker: string, root: string): Survey {
  const survey: Survey = { processes: [], listed: [], empty: [] };
  const parts = output.toString('latin1').split(marker).slice(1);
  if (parts.at(-1) !== 'end\n' || !parts[0]?.includes('part self')) throw new Error('the probe did not run to its end');
  let current: SurveyedProcess | undefined;
  for (const part of parts) {
    const [, kind, subject = '', body = ''] = /^(\w+) ?([^\n]*)\n(.*)$/s.exec(part) ?? [];
    if (kind === 'status') {
      const [state, uid, gid] = ['State', 'Uid', 'Gid'].map((key) => new RegExp(`${key}: (\\w+)`).exec(body)?.[1]);
      current = { pid: subject, owner: `${uid ?? 0}:${gid ?? 0}`, argv: [], env: [], envIsRead: true };
      if (state !== 'Z') survey.processes.push(current);
    } else if (kind === 'cmdline' && current) current.argv = splitAtNul(body);
    else if (kind === 'environ' && current) current.env = splitAtNul(body).filter(Boolean);
    else if (kind === 'denied' && current) current.envIsRead = false;
    else if (kind === 'gone' && current) current.envIsRead = true;
    else if (kind === 'empty') survey.empty.push(decodeName(Buffer.from(subject, 'latin1')).slice(root.length));
    else if ((kind === 'socket' || kind === 'file') && body.endsWith('\0')) {
      for (const path of splitAtNul(body)) survey.listed.push({ path: absolute(path.slice(root.length)), type: kind });
    }
  }
  return survey;
}

/** Looks at every process, or only at `pids`, and lists `folders`. */
export async function survey(
  shell: Shell,
  scope: { folders?: string[]; pids?: string[]; user?: string },
  { spool, toolbox }: ProbeContext,
): Promise<Survey> {
  const { folders = [], pids = [], user } = scope;
  const marker = randomBytes(12).toString('hex');
  const env = [`MARK=${marker}`, `PIDS=${pids.map((pid) => `/proc/${pid}`).join(' ')}`];
  const exec = await shell.run(
    SCRIPT,
    folders.map((folder) => shell.root + folder),
    { user, env },
  );
  const found = parseSurvey((await spool.collect(stdoutOf(exec), LIMITS.probeBytes)).read(), marker, shell.root);
  const isOurs = ({ argv }: Process): boolean => argv[0]?.startsWith(toolbox.folder) === true;
  return {
    ...found,
    processes: found.processes.filter((each) => !isOurs(each)),
    listed: found.listed.filter(({ path }) => folders.some((folder) => isWithin(path, folder))),
  };
}
