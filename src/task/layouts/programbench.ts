import { type Layout, serviceBuiltFrom } from './layout.js';

/** The answer is the protected program in the image, which the preset names. */
export const programBench: Layout = {
  name: 'programbench',
  taskFiles: ['task.yaml', 'task.yml'],
  hasAnswers: false,
  fits: ({ record }) => 'repository' in record && 'commit' in record,
  read: ({ folder }) => ({
    settings: { platform: 'linux/amd64', command: ['sleep', '2h'], startWorkdir: '/workspace' },
    services: [serviceBuiltFrom(folder)],
  }),
};
