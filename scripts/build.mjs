// Compiles src/ to dist/, and writes the config's JSON Schema from the zod schema that checks it.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

if (!existsSync('node_modules/typescript')) {
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], {
    stdio: ['ignore', 2, 2],
  });
}
rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
chmodSync('dist/cli/main.js', 0o755);

const { z } = await import('zod');
const { configSchema } = await import('../dist/config/schema.js');
const schema = {
  title: 'audit-cleanroom config',
  ...z.toJSONSchema(configSchema, { target: 'draft-7', reused: 'ref' }),
};
writeFileSync('audit.config.schema.json', `${JSON.stringify({ ...schema, allowTrailingCommas: true }, null, 2)}\n`);
