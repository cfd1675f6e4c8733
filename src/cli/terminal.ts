import { labelOf } from '../report/formats/causes.js';
import { plain } from '../report/formats/escape.js';
import { piecesOf } from '../report/formats/format.js';
import { hasStatement } from '../report/formats/in-toto.js';
import { type FormatName, PRINTED_FORMATS } from '../report/formats/index.js';
import { exitCodeOf, type Report } from '../report/report.js';
import { callerOf } from '../run/caller.js';
import { redactorFor } from '../run/known-values.js';
import { someOf } from '../util/text.js';

export interface OutputFlags {
  format: FormatName;
  verbose?: boolean;
  config?: unknown;
  out?: string;
}

export function usesColor(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  return !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : stream.isTTY === true && TERM !== 'dumb');
}

/** For text that quotes the user's own input, which may hold a secret. It works even if the options do not parse. */
export function safeMessage(message: string): string {
  const names = process.argv.flatMap(
    (word, at) => (word === '--secret-env' ? process.argv[at + 1] : /^--secret-env=(.*)/.exec(word)?.[1]) ?? [],
  );
  return redactorFor(names).text(message).split('\n').map(plain).join('\n');
}

export function warn(message: string): void {
  process.stderr.write(`audit-cleanroom: ${safeMessage(message)}\n`);
}

/** A reader that has seen enough, such as `head`, does not change the verdict. A full disk does. */
export function print(text: string, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
  return new Promise((resolve, reject) => {
    stream.write(text, (error) =>
      error && (error as NodeJS.ErrnoException).code !== 'EPIPE' ? reject(error) : resolve(),
    );
  });
}

/** Returns the exit code. */
export async function printReport(report: Report, { format, verbose, ...flags }: OutputFlags): Promise<number> {
  const caller = callerOf(flags, safeMessage);
  const options = { color: usesColor(process.stdout), verbose, caller };
  for (const piece of piecesOf(PRINTED_FORMATS[format], report, options)) await print(piece);
  const unstated = format === 'in-toto' ? report.images.filter((image) => !hasStatement(image, report)) : [];
  if (unstated.length > 0)
    warn(`no statement for ${someOf(unstated.map(labelOf))}: only the audit of an image that could be opened has one`);
  return exitCodeOf(report);
}
