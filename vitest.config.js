import { defineConfig } from 'vitest/config';

/** The main path, and the cases that only the containerd store has. */
const ON_CURRENT_DOCKER = ['test/current/*.test.js', 'test/engine/{samples,storage,build,fix,stacks}.test.js'];

const SHARED = {
  setupFiles: ['test/support/inline-threads.js', 'test/support/large-views.js'],
  isolate: false,
  unstubEnvs: true,
  testTimeout: 180_000,
  hookTimeout: 180_000,
};

export default defineConfig(({ mode }) => ({
  test: {
    globalSetup: ['test/support/scratch.js', 'test/support/kernels.js'],
    reporters: ['default', './test/support/totals-reporter.js'],
    // A current Docker builds with BuildKit. The classic builder is tested on the other engine.
    testNamePattern: mode === 'current-docker' ? /^(?!.*classic builder)/ : undefined,
    projects: [
      {
        test: {
          ...SHARED,
          name: 'unit',
          include: mode === 'current-docker' ? [] : ['src/**/*.test.js', 'test/unit/*.test.js'],
          maxWorkers: 3,
          sequence: { groupOrder: 0 },
        },
      },
      {
        test: {
          ...SHARED,
          name: 'engine',
          include: mode === 'current-docker' ? ON_CURRENT_DOCKER : ['test/engine/*.test.js'],
          globalSetup: 'test/support/samples.js',
          // Most of a test's time goes to waiting for the engine.
          maxWorkers: 3,
          maxConcurrency: 2,
          sequence: { groupOrder: 1 },
          server: { deps: { external: [/\/dist\//] } },
        },
      },
      {
        test: {
          name: 'harnesses',
          include: mode === 'harnesses' ? ['test/harnesses/*.test.js'] : [],
          globalSetup: 'test/harnesses/set-up.js',
          testTimeout: 600_000,
          hookTimeout: 1_800_000,
          // An engine has addresses for about 30 of Compose's networks.
          maxWorkers: 2,
          sequence: { groupOrder: 2 },
          server: { deps: { external: [/\/dist\//] } },
        },
      },
    ],
  },
}));
