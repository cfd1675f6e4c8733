import { type Command, InvalidArgumentError, Option } from 'commander';
import { FORMATS } from '../formats/index.js';

export const repeated = (value: string, before: string[] = []): string[] => [...before, value];
export const commaList = (value: string, before: string[] = []): string[] => [
  ...before,
  ...value
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean),
];

/** The second would win in silence, and the first answer go unsearched. */
function once(value: string, before: string | undefined): string {
  if (before !== undefined) throw new InvalidArgumentError('It is given twice. --answers takes any number of patches.');
  return value;
}

export function addOutputFlags(command: Command): Command {
  return command
    .optionsGroup('Results:')
    .addOption(
      new Option('-f, --format <name>', 'what goes to standard output').choices(Object.keys(FORMATS)).default('text'),
    )
    .option('-o, --out <dir>', 'also write every format, and a JSON file for each image')
    .option('--verbose', 'list every cause and image in the text report');
}

/** For every command that opens an image. */
export function addImageFlags(command: Command): Command {
  return command
    .optionsGroup('Images:')
    .option('-c, --config <file>', 'default: ./audit.config.json where it exists')
    .option('--preset <name>', 'a built-in preset or a preset file')
    .option('--image <template>', "the image of each task, such as 'acme/{id}:rc'")
    .option('--source <from>', 'where plain names are read from: engine (default) or registry')
    .option('--cache-dir <dir>', "default: under XDG_CACHE_HOME, else the platform's cache folder")
    .option('--no-cache', 'neither read nor write the cache')
    .option('--cache-size <size>', 'the most that the cache keeps (default: 2GB)')
    .option('--spool-size <size>', 'temporary disk for the layers being read (default: 8GB)')
    .option('--platform <os/arch>', 'which variant of an image')
    .option('--pull <when>', 'missing (default), always or never')
    .option('--remove-pulled', 'remove the images that this run pulled')
    .option('--toolbox <image>', 'take busybox and strace from this image, not from the host')
    .optionsGroup('Checks:')
    .option('--patch <file>', 'the gold patch of the targets on the command line', once)
    .option('--test-patch <file>', 'their patch with the hidden tests', once)
    .option('--answers <path>', 'a file or folder that must not be in them (repeats)', repeated)
    .option('--base-commit <id>', 'the commit that they start from', once)
    .option('--require-answers', 'a target with no answer to compare is incomplete')
    .option('--user <user>', "whom the agent runs as (default: the preset's, else the image's USER)")
    .option('--allow-env <list>', 'the only variables that may be present: PORT,DB_*,-DB_PASSWORD', commaList)
    .option('--secret-env <name>', 'look everywhere for the value of this variable (repeats)', repeated)
    .option(
      '--decoy-env <name>',
      'start with a random value in this variable, and report where it turns up (repeats)',
      repeated,
    )
    .option('--fail-on <severity>', 'error (default), warning or note')
    .option('--baseline <report.json>', 'findings that this report has are listed but do not fail')
    .option('--timeout <time>', 'limit for each image (default: 10m)');
}

/** For every command that goes through a fleet. */
export function addFleetFlags(command: Command): Command {
  return addImageFlags(command)
    .option('--quick', 'only the started container, the config and the history; read no layer')
    .option('--no-start', 'only layers, config and history; start nothing')
    .option('--trace', 'record every program started, not only those alive when probed')
    .option('--settle <time>', 'time given to the entrypoint (default: 1s)')
    .optionsGroup('Tasks:')
    .option('--build', 'build the image of each task that has a Dockerfile')
    .option('--build-jobs <n>', 'builds at once (default: 4)', Number)
    .option('--build-timeout <time>', 'limit for each build (default: --timeout where that is given, else 1h)')
    .option('--task-network <name>', "the network of builds: default (the engine's) or none")
    .option('--remove-built', 'remove each built image after its audit; else they stay, as audit-cleanroom-built/*')
    .option('--changed-since <ref>', 'only the tasks whose folder differs from that git ref')
    .option('--no-task-config', "ignore the audit.config.json in a task's folder")
    .optionsGroup('Fleet:')
    .option(
      '--targets <file-or-dir>',
      'a list of targets, a folder of tasks or Parquet shards, or - for standard input',
      repeated,
    )
    .option('--filter <regex>', 'only the targets that match')
    .option('--exclude <regex>', 'not the targets that match')
    .option('--shard <i/n>', 'only the i-th of n parts of the targets')
    .option('-j, --jobs <n>', 'images at once', Number)
    .option('--pull-jobs <n>', 'pulls at once (default: 3)', Number);
}
