// Compiles src/ to dist/, and writes the config's JSON Schema from the zod schema that checks it.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

if (!['typescript', 'esbuild', 'wabt'].every((name) => existsSync(`node_modules/${name}`))) {
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], {
    stdio: ['ignore', 2, 2],
  });
}
rmSync('dist', { recursive: true, force: true });
// `npm run typecheck` checks the types, which is half of the compiler's time.
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck'], { stdio: 'inherit' });

const { assembleKernels } = await import('./lib/wasm.mjs');
await assembleKernels('dist');

const { bundle } = await import('./lib/bundle.mjs');
await bundle();
chmodSync('dist/cli/main.js', 0o755);

const { z } = await import('zod');
const { configSchema } = await import('../dist/task/config/schema.js');
const schema = {
  title: 'audit-cleanroom config',
  ...z.toJSONSchema(configSchema, { target: 'draft-7', reused: 'ref' }),
};
writeFileSync('audit.config.schema.json', `${JSON.stringify({ ...schema, allowTrailingCommas: true }, null, 2)}\n`);
