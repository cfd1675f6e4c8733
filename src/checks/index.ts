import type { Check } from './check.js';
import { forbiddenFile } from './forbidden-file.js';
import { missingFile } from './missing-file.js';
import { secret } from './secret.js';
import { unexpectedEnv } from './unexpected-env.js';
import { unexpectedFile } from './unexpected-file.js';
import { unexpectedProcess } from './unexpected-process.js';

export const CHECKS: Check[] = [unexpectedFile, unexpectedEnv, unexpectedProcess, secret, forbiddenFile, missingFile];
