// Node takes longer to load hundreds of modules than to audit a small image, so the command, the library and their threads
// are bundled with the packages that every run loads. dockerode is in the bundle alone: as a dependency, it would have each
// install try to compile ssh2.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, transform } from 'esbuild';

const BUNDLED = [
  '@renovatebot/pep440',
  'commander',
  'dockerode',
  'fzstd',
  'jsonc-parser',
  'minimatch',
  'p-limit',
  'picocolors',
  'smol-toml',
  'tar-stream',
  'xz-decompress',
  'yauzl',
  'zod',
];

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

/** These two modules load ssh2 and gRPC, which is most of dockerode's start. The engine's client calls neither. */
const withoutUnusedTransports = {
  name: 'without-unused-transports',
  setup({ onLoad }) {
    onLoad({ filter: /[\\/](docker-modem[\\/]lib[\\/]ssh|dockerode[\\/]lib[\\/]session)\.js$/ }, () => ({
      contents: `module.exports = () => { throw new Error('ssh and BuildKit sessions of dockerode are not bundled'); };`,
    }));
  },
};

function noticeOf(folder) {
  const { name, version, license } = manifestOf(folder);
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/**
 * esbuild turns each top-level `const` into `var`, whose value V8 then loads and checks again at each use. That slows the
 * scanner's loops by a fifth, so the project's own modules get their `const` back.
 */
async function withConstants(code) {
  const modules = code.split(/^(?=\/\/ (?:dist|.*node_modules)\/)/m);
  const restored = modules
    .map((text) => (text.startsWith('// dist/') ? text.replace(/^var (?=(?:\w+|[[{].*) = )/gm, 'const ') : text))
    .join('');
  // This fails the build for a top-level `let` that has a first value.
  await transform(restored, { format: 'esm', logOverride: { 'assign-to-constant': 'error' } });
  return restored;
}

/** Replaces the entry points in dist/, and writes the licences of the packages that went in. */
export async function bundle() {
  const { metafile } = await build({
    // The modules that find a file by their own URL lie one folder below dist/. So do the shared chunks that they go into.
    entryPoints: ['dist/cli/main.js', 'dist/scan/worker.js', 'dist/index.js'],
    outdir: 'dist',
    chunkNames: 'bundled/[name]-[hash]',
    allowOverwrite: true,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: Object.keys(manifestOf('.').dependencies).filter((name) => !BUNDLED.includes(name)),
    // Its main file computes the names that it requires.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    // The CommonJS packages require Node's own modules.
    banner: {
      js: `import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);`,
    },
    plugins: [withoutUnusedTransports],
    metafile: true,
  });
  for (const file of Object.keys(metafile.outputs))
    writeFileSync(file, await withConstants(readFileSync(file, 'utf8')));
  const folders = Object.keys(metafile.inputs).flatMap(
    (file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  );
  writeFileSync('dist/bundled/LICENSES.txt', `${[...new Set(folders)].sort().map(noticeOf).join('\n\n---\n\n')}\n`);
}
