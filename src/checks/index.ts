import { answerContent } from './answer-content/check.js';
import { answerHint } from './answer-hint/check.js';
import type { Check } from './check.js';
import { forbiddenFile } from './forbidden-file/check.js';
import { gitAnswer } from './git-answer/check.js';
import { graderInput } from './grader-input/check.js';
import { graderTamper } from './grader-tamper/check.js';
import { missingFile } from './missing-file/check.js';
import { packageCopy } from './package-copy/check.js';
import { protectedCopy } from './protected-copy/check.js';
import { protectedReadable } from './protected-readable/check.js';
import { secret } from './secret/check.js';
import { unexpectedEnv } from './unexpected-env/check.js';
import { unexpectedFile } from './unexpected-file/check.js';
import { unexpectedProcess } from './unexpected-process/check.js';
import { unreadData } from './unread-data/check.js';

export const CHECKS = [
  unexpectedFile,
  unexpectedEnv,
  unexpectedProcess,
  secret,
  protectedReadable,
  protectedCopy,
  gitAnswer,
  answerContent,
  answerHint,
  packageCopy,
  graderInput,
  graderTamper,
  forbiddenFile,
  missingFile,
  unreadData,
] as unknown[] as Check[];
