import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensurePrograms, FILE_TOOLS } from '../../scripts/lib/host-tools.mjs';

export default function setUp() {
  ensurePrograms(FILE_TOOLS);
  const scratch = mkdtempSync(join(tmpdir(), 'cleanroom-test-'));
  // No test reads the user's own Docker config or cache.
  Object.assign(process.env, {
    TEST_SCRATCH: scratch,
    XDG_CACHE_HOME: join(scratch, 'cache'),
    DOCKER_CONFIG: join(scratch, 'docker'),
  });
  return () => rmSync(scratch, { recursive: true, force: true });
}
