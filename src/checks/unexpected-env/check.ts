import { nameIsListed } from '../../util/patterns.js';
import { uniqueBy } from '../../util/text.js';
import { defineCheck } from '../check.js';
import { variablesOf } from '../variables.js';

const ADDED_BY_ENGINE_OR_SHELL = ['PATH', 'HOSTNAME', 'HOME', 'TERM', 'container', 'PWD', 'OLDPWD', 'SHLVL', '_'];

export const unexpectedEnv = defineCheck({
  id: 'unexpected-env',
  summary: 'A variable that is not on the allowlist',
  modes: ['full', 'quick', 'no-start'],
  skip: ({ allowEnv }) => (allowEnv ? undefined : '"allowEnv" is not set'),

  find: (evidence) => {
    const passedIn = evidence.values.all.filter(({ kind }) => kind !== 'secret-env').map(({ name }) => name);
    const allowed = [...ADDED_BY_ENGINE_OR_SHELL, ...passedIn, ...(evidence.task.allowEnv ?? [])];
    const others = uniqueBy(variablesOf(evidence), ({ name }) => name).filter(
      ({ name }) => !nameIsListed(allowed, name),
    );
    return {
      findings: others.map(({ name, origin }) => ({ severity: 'error', place: 'env', name, facts: { origin } })),
    };
  },

  word: ({ facts }) => ({
    message: `The variable is in ${facts.origin}, and not on the allowlist.`,
    fix: 'Stop setting it, or add it to "allowEnv".',
  }),
});
