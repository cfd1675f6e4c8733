import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { serveJobs } from './jobs.js';

serveJobs(parentPort as MessagePort, workerData);
