import type { Container, ContainerDetails } from '../image/engine/container.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { absolute } from '../util/paths.js';
import type { ProbeContext } from './context.js';
import { NOTHING_INSIDE, type Observation, observeInside, observeOutside, type Scope } from './observe.js';

/** Looks at a container that someone else started, by calls that only read. */
export async function observeExisting(
  container: Container,
  details: ContainerDetails,
  given: Scope,
  context: ProbeContext,
): Promise<Collected<Observation>> {
  const gaps = new Gaps();
  const tmpfs = (details.Mounts ?? []).filter(({ Type }) => Type === 'tmpfs').map(({ Destination }) => Destination);
  const memory = [...given.memory, ...tmpfs, ...Object.keys(details.HostConfig.Tmpfs ?? {})].map((path) =>
    absolute(path),
  );
  const scope = { ...given, memory: [...new Set(memory)] };
  const sharesProcesses = /^(host|container:)/.test(details.HostConfig.PidMode ?? '');
  if (sharesProcesses) {
    gaps.add({
      probe: 'processes',
      reason: 'it shares its processes with the host or another container, so neither they nor its tmpfs were read',
    });
  }
  const seen =
    details.State.Running && !sharesProcesses
      ? gaps.take(await observeInside(container, scope, context))
      : { inside: NOTHING_INSIDE, details };
  if (!seen.details.State.Running)
    gaps.add({ probe: 'processes', reason: 'it is not running, so its processes and its tmpfs are gone' });
  return gaps.with(gaps.take(await observeOutside(container, seen, scope, context)));
}
