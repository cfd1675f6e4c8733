import { defineConfig } from 'vitest/config';

/** The main path, and the cases that only the containerd store has. */
const ON_CURRENT_DOCKER = ['test/current/*.test.js', 'test/engine/{samples,build}.test.js'];

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === 'current-docker' ? ON_CURRENT_DOCKER : ['test/{unit,engine}/*.test.js'],
    // A current Docker builds with BuildKit. The classic builder is tested on the other engine.
    testNamePattern: mode === 'current-docker' ? /^(?!.*classic builder)/ : undefined,
    globalSetup: 'test/support/global-setup.js',
    reporters: ['default', './test/support/totals-reporter.js'],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // Most of a test's time goes to waiting for the engine.
    maxWorkers: 3,
    maxConcurrency: 2,
    server: { deps: { external: [/\/dist\//] } },
  },
}));
