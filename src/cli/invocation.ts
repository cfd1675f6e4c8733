/** What a command gets from the process, and gives back to it. */
export interface Invocation {
  /** Fires on Ctrl-C and SIGTERM. */
  signal: AbortSignal;
  exitCode: number;
}
