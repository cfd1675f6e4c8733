import { GIT } from '../../facts/git/gatherer.js';
import { defineCheck } from '../check.js';
import { wordSecret } from './finding.js';
import { secretsInFiles } from './in-files.js';
import { TextSecrets } from './in-texts.js';
import { OWN_KEYS } from './props.js';
import { repairOfSecret } from './repair.js';

export const secret = defineCheck({
  id: 'secret',
  summary: 'A credential, a --secret-env value or a decoy, plain or encoded',
  explanation:
    "Looks in variables, command lines, output, the image's config, history and provenance, and the files of every layer, archives included. " +
    'It sees through base64, hex and percent-encoding, two deep. A secret is an error wherever it lies, since anyone who pulls the image has it; ' +
    'a name alone, such as DB_PASSWORD, is a warning. A file that is unchanged from its package is quiet. ' +
    'A vendor\'s token in a clone is an error, in its files or its past, unless it is in the task\'s "baseCommit". ' +
    'A key or password that a terminal task makes up, such as a self-signed key, is a warning. ' +
    'Revoke the secret, then rebuild without it.',
  modes: ['full', 'quick', 'no-start', 'run'],
  evidence: { git: GIT, ownKeys: OWN_KEYS },
  find: (evidence) => {
    const { findings, gaps } = new TextSecrets(evidence);
    return { findings: [...findings, ...secretsInFiles(evidence, evidence.git, evidence.ownKeys)], gaps };
  },
  word: wordSecret,
  repair: (finding, evidence) => repairOfSecret(finding, evidence, evidence.git),
});
