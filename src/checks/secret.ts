import type { Check } from './check.js';
import { secretsInFiles } from './secret-files.js';
import { secretsInTexts } from './secret-texts.js';

export const secret: Check = {
  id: 'secret',
  summary: 'A credential, a --secret-env value or a decoy, plain or encoded',
  explanation:
    "Looks in variables, command lines, output, the image's config and history, and the files of every layer, archives included. " +
    'It sees through base64, hex and percent-encoding, two deep. A secret is an error wherever it lies, since anyone who pulls the image has it; ' +
    'a name alone, such as DB_PASSWORD, is a warning. A file that is unchanged from its package or from the base commit is quiet. ' +
    'Revoke the secret, then rebuild without it.',
  run: (evidence) => [...secretsInTexts(evidence), ...secretsInFiles(evidence)],
};
