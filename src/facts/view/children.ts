export type { Children } from './file-tree.js';
