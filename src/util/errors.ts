/** The user asked for something that cannot be done as asked: exit 2. */
export class UsageError extends Error {
  override name = 'UsageError';
}

/** A stated limit was reached: always a gap. */
export class LimitError extends Error {
  override name = 'LimitError';
}

/**
 * A program's output, uncut, and the variables that it had, as `NAME=value`. Those tell which words of it are secrets.
 */
export interface Log {
  text: string;
  variables: string[];
}

/** A failure that comes with the output of the program that failed. */
export class LoggedError extends Error {
  constructor(
    message: string,
    readonly log: Log,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const cause = error.cause instanceof Error ? messageOf(error.cause) : '';
  const message = error.message || (error as NodeJS.ErrnoException).code || error.name;
  return cause && !message.includes(cause) ? `${message}: ${cause}` : message;
}
