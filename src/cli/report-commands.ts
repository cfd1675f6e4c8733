import { type Command, Option } from 'commander';
import { diffReports } from '../report/diff.js';
import { renderDiff } from '../report/formats/diff-text.js';
import { safeJson } from '../report/formats/escape.js';
import { mergeReports } from '../report/merge.js';
import type { Report } from '../report/report.js';
import { callerOf } from '../run/caller.js';
import { withOutFolder } from '../run/out-folder.js';
import { ResultsFolder } from '../run/results-folder.js';
import { mergeInputIn } from '../run/stale-reports.js';
import { readReport } from '../run/stored-report.js';
import { SEVERITIES, type Severity } from '../task/policy.js';
import { addOutputFlags } from './flags.js';
import type { Invocation } from './invocation.js';
import { type OutputFlags, print, printReport, safeMessage, usesColor } from './terminal.js';

export function addDiffCommand(program: Command, invocation: Invocation): void {
  program
    .command('diff')
    .description('new, fixed and unchanged findings, and changed activity')
    .argument('<old.json>')
    .argument('<new.json>')
    .addOption(
      new Option('-f, --format <name>', 'what goes to standard output').choices(['text', 'json']).default('text'),
    )
    .addOption(new Option('--fail-on <severity>', "default: the new report's").choices(SEVERITIES))
    .action(async (oldFile: string, newFile: string, { format, failOn }: { format: string; failOn?: Severity }) => {
      const [old, now] = [await readReport(oldFile), await readReport(newFile)];
      const diff = diffReports(old, { ...now, failOn: failOn ?? now.failOn });
      await print(format === 'json' ? `${safeJson(diff, 2)}\n` : renderDiff(diff, usesColor(process.stdout)));
      invocation.exitCode = diff.summary.failing > 0 ? 1 : diff.summary.incomplete > 0 ? 3 : 0;
    });
}

async function merge(files: string[], out: string | undefined): Promise<Report> {
  const report = mergeReports(await Promise.all(files.map((file) => readReport(mergeInputIn(out, file)))));
  const results = out ? await ResultsFolder.open(out) : undefined;
  await results?.saveImages(report.images);
  await results?.saveReport(report, { caller: callerOf({ out }, safeMessage) });
  return report;
}

export function addMergeCommand(program: Command, invocation: Invocation): void {
  const command = program
    .command('merge')
    .description('one report from many shards, in any format')
    .argument('<report.json...>');
  addOutputFlags(command).action(async (files: string[], flags: OutputFlags) => {
    const { out } = flags;
    const report = await withOutFolder({ out, signal: invocation.signal, isMerge: true }, () => merge(files, out));
    invocation.exitCode = await printReport(report, flags);
  });
}
