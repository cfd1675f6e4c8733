// A worker thread cannot load TypeScript, so code that is run from src/ does its jobs on the test's own thread.
// Messages are still copied. The built command, which the engine tests run, uses real threads.
import { vi } from 'vitest';

vi.mock('node:worker_threads', async (original) => {
  const threads = await original();
  const { serveJobs } = await import('../../src/scan/jobs.js');
  function Worker(_, { workerData }) {
    const { port1, port2 } = new threads.MessageChannel();
    serveJobs(port2, structuredClone(workerData));
    return Object.assign(port1, { terminate: async () => port1.close() });
  }
  return { ...threads, Worker };
});
