import type { HostAccess } from '../../image/engine/host-access.js';
import type { Draft, Redacted, Wording } from '../draft.js';

export interface HostFacts {
  kind: 'host';
  access: HostAccess;
}

export function hostFindings(all: HostAccess[]): Draft<HostFacts>[] {
  return all.map((access) => ({
    severity: 'error',
    place: 'config',
    name: [access.stated?.service, 'source' in access ? access.source : access.kind].filter(Boolean).join(': '),
    facts: { kind: 'host', access },
  }));
}

function settingText(access: HostAccess): string {
  if (!('source' in access))
    return access.kind === 'privileged' ? 'is privileged' : "has the engine's socket, by use_api_socket";
  return access.kind === 'socket'
    ? `has an engine's socket, ${access.source}, at ${access.target}`
    : `has the host's ${access.source} at ${access.target}, a folder that holds an engine's socket`;
}

function effectText({ access }: HostFacts): string {
  const prize = 'the host, and there the tests, the solution and the reward';
  if (access.reachesAgent) return `Through it the agent can reach ${prize}.`;
  return `It is not the agent's, but an agent that can run commands there reaches ${prize}.`;
}

export function wordHost({ facts }: Redacted<HostFacts>): Wording {
  const { access } = facts;
  const subject = access.stated ? `The service ${access.stated.service} of ${access.stated.file}` : 'The container';
  const remedy =
    access.kind === 'privileged'
      ? 'Drop the privilege, and add only the capabilities that the task needs.'
      : `Remove ${'source' in access ? 'the mount' : access.kind}.`;
  return {
    message: `${subject} ${settingText(access)}. ${effectText(facts)}`,
    fix: `${remedy} If the task needs an engine, run each trial in a virtual machine that holds no answers, and allow this finding.`,
  };
}
