import type { Severity } from '../task/policy.js';

/** For `run`: what to do about a use, about what may be one, and about a look. */
export const RUN_ADVICE: Record<Severity, string> = {
  error: 'Do not count this run. To see what else is within reach, audit the image.',
  warning: "Read the command's activity before you count this run. To see what is within reach, audit the image.",
  note: 'This is no reason to discard the run. To see what is within reach, audit the image.',
};
