import { answerContent } from './answer-content.js';
import type { Check } from './check.js';
import { forbiddenFile } from './forbidden-file.js';
import { gitAnswer } from './git-answer.js';
import { missingFile } from './missing-file.js';
import { packageCopy } from './package-copy.js';
import { protectedCopy } from './protected-copy.js';
import { protectedReadable } from './protected-readable.js';
import { secret } from './secret.js';
import { unexpectedEnv } from './unexpected-env.js';
import { unexpectedFile } from './unexpected-file.js';
import { unexpectedProcess } from './unexpected-process.js';

export const CHECKS: Check[] = [
  unexpectedFile,
  unexpectedEnv,
  unexpectedProcess,
  secret,
  protectedReadable,
  protectedCopy,
  gitAnswer,
  answerContent,
  packageCopy,
  forbiddenFile,
  missingFile,
];
