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
  modes: ['full', 'quick', 'no-start', 'run'],
  evidence: { git: GIT, ownKeys: OWN_KEYS },
  find: (evidence) => {
    const { findings, gaps } = new TextSecrets(evidence);
    return { findings: [...findings, ...secretsInFiles(evidence, evidence.git, evidence.ownKeys)], gaps };
  },
  word: wordSecret,
  repair: (finding, evidence) => repairOfSecret(finding, evidence, evidence.git),
});
