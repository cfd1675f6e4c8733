import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import * as z from 'zod';
import { REASON_PLACEHOLDER } from '../report/formats/allow-commands.js';
import { plain } from '../report/formats/escape.js';
import { type Decision, entriesByName, entriesFromReport } from '../run/allow.js';
import { readReport } from '../run/stored-report.js';
import { type NewEntry, withEntry } from '../task/config/add-entries.js';
import { DEFAULT_CONFIG } from '../task/config/config.js';
import { editConfig } from '../task/config/edit-config.js';
import { UsageError } from '../util/errors.js';
import { someOf } from '../util/text.js';
import { addFlags } from './flags.js';
import type { Invocation } from './invocation.js';
import { print, safeMessage, warn } from './terminal.js';

/** Where the recipes and the manual put it. */
const USUAL_REPORTS = ['audit-report/report.json', 'report.json'];

type AllowFlags = Omit<Decision, 'fingerprints' | 'reason'> & { reason?: string; report?: string; config?: string };

function decisionOf(fingerprints: string[], { reason, expires, images, allImages }: AllowFlags): Decision {
  const wrong = fingerprints.find((each) => !/^[0-9a-f]{16}$/.test(each));
  if (wrong !== undefined)
    throw new UsageError(`"${wrong}" is not a fingerprint. That is the 16 hex digits beside a finding in the report`);
  if (!reason?.trim()) throw new UsageError("say why the finding is expected, as in --reason 'an input of the task'");
  if (expires !== undefined && !z.iso.date().safeParse(expires).success)
    throw new UsageError('--expires must be a date such as 2027-06-30');
  if (expires && expires < new Date().toISOString().slice(0, 10))
    throw new UsageError(`--expires: ${expires} has passed`);
  if (images?.includes('')) throw new UsageError('--image is empty');
  if (images && allImages) throw new UsageError('give --image or --all-images, not both');
  return { fingerprints: [...new Set(fingerprints)], reason, expires, images, allImages };
}

async function entriesFor(decision: Decision, { report: given, config }: AllowFlags): Promise<NewEntry[]> {
  if (given === undefined && (decision.images || decision.allImages)) return entriesByName(decision);
  const file = given ?? USUAL_REPORTS.find(existsSync);
  if (file === undefined)
    throw new UsageError(
      'for which images? Give --report with the JSON report that has the finding, or --image NAME, or --all-images',
    );
  const report = await readReport(file);
  if (report.sha256?.config && config === undefined && !existsSync(DEFAULT_CONFIG))
    throw new UsageError(`that audit had a config, and there is no ${DEFAULT_CONFIG} here. Name it with --config`);
  return entriesFromReport(decision, report, file);
}

function entryLine({ fingerprint, check, path, images, expires }: NewEntry): string {
  const where = images === '*' ? 'all images' : someOf([images].flat(), 10);
  return `Allowed ${[check, path ?? fingerprint].filter(Boolean).join(' ')} in ${where}${expires ? ` until ${expires}` : ''}.`;
}

export function addAllowCommand(program: Command, invocation: Invocation): void {
  const command = program
    .command('allow')
    .description('add an expected finding to the config, for the images that have it')
    .argument('<fingerprint...>');
  addFlags(command, 'Options:', {
    reason: { flag: '--reason <text>', help: 'why it is expected (required)' },
    report: {
      flag: '--report <file>',
      help: `the JSON report that has it (default: ${USUAL_REPORTS.join(', else ')})`,
    },
    images: {
      flag: '--image <name>',
      help: 'only for this image or task; needs no report (repeats)',
      reads: 'repeats',
    },
    allImages: { flag: '--all-images', help: 'for every image, also later ones' },
    expires: { flag: '--expires <day>', help: 'the last day on which it holds, such as 2027-06-30' },
    config: { flag: '-c, --config <file>', help: `default: ./${DEFAULT_CONFIG}, which is made if it is missing` },
  }).action(async (fingerprints: string[], flags: AllowFlags) => {
    const entries = await entriesFor(decisionOf(fingerprints, flags), flags);
    const file = flags.config ?? DEFAULT_CONFIG;
    const replaced: string[] = [];
    const onRenew = ({ fingerprint, reason }: Partial<NewEntry>): void => {
      if (!reason || reason === flags.reason) return;
      if (flags.reason === REASON_PLACEHOLDER)
        throw new UsageError(
          `${fingerprint} already has an entry with the reason "${reason}". Give a reason of your own`,
        );
      replaced.push(`It replaces the entry for ${fingerprint} whose reason was "${reason}".`);
    };
    await editConfig(file, (text) => entries.reduce((edited, entry) => withEntry(edited, entry, onRenew), text));
    const lines = [...entries.map(entryLine), ...replaced, `Wrote ${file}.`];
    await print(`${safeMessage(lines.map(plain).join('\n'))}\n`);
    if (flags.reason === REASON_PLACEHOLDER)
      warn(`replace the reason "${REASON_PLACEHOLDER}" in ${file} with your own`);
    invocation.exitCode = 0;
  });
}
