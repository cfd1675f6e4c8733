import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_FOLDER } from './version.js';

export const readAsset = (name: string): string => readFileSync(join(PACKAGE_FOLDER, 'assets', name), 'utf8');
