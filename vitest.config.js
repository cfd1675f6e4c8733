import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: 'test/support/global-setup.js',
    reporters: ['default', './test/support/totals-reporter.js'],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // Most of a test's time goes to waiting for the engine.
    maxWorkers: 3,
    maxConcurrency: 2,
    server: { deps: { external: [/\/dist\//] } },
  },
});
