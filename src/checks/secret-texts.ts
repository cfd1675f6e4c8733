import { isNamedLikeSecret, namedSecretsIn } from '../content/secrets/named-values.js';
import { hitOf, type SecretMatch } from '../content/secrets/scanner.js';
import type { Draft } from '../model/draft.js';
import type { SecretHit } from '../model/entry.js';
import type { ImageInfo } from '../model/image.js';
import { baseName } from '../model/paths.js';
import type { Place } from '../model/report.js';
import { processesOf } from '../model/runtime.js';
import { shellWord, shorten, uniqueBy } from '../model/text.js';
import type { Evidence } from './check.js';
import { knownHit, secretDraft } from './secret-wording.js';
import { programOf, variablesOf } from './variables.js';

/** Every string of some JSON, by its dotted path. A list of strings is a command line, and stays together. */
function stringsOf(value: unknown, path: string): { name: string; text: string }[] {
  if (typeof value === 'string') return [{ name: path, text: `${path.split('.').at(-1)}=${value}` }];
  if (Array.isArray(value) && value.every((each) => typeof each === 'string'))
    return [{ name: path, text: value.join('\0') }];
  return Object.entries(value && typeof value === 'object' ? value : {}).flatMap(([key, inner]) => [
    { name: path, text: key },
    ...stringsOf(inner, path ? `${path}.${key}` : key),
  ]);
}

/** So that all of a variable's value is taken, spaces too. */
export const asArgument = (variable: string): string => `\0${variable}`;

/** The texts of an image that the secret check reads, for the redactor to learn from. */
export function textsOf(image: ImageInfo, runtime: Evidence['runtime']): string[] {
  const processes = runtime ? [runtime.configured, ...processesOf(runtime)] : [];
  const texts = [
    ...(image.config.Env ?? []).map(asArgument),
    ...image.history.map(({ createdBy }) => createdBy),
    ...processes.flatMap(({ argv, env }) => [argv.join('\0'), ...env.map(asArgument)]),
  ];
  return [...new Set(texts)];
}

class TextSecrets {
  readonly drafts: Draft[] = [];
  private readonly reported = new Set<string>();

  constructor(private readonly evidence: Evidence) {}

  /** Returns whether the text holds any secret. `isNew` leaves out those that are reported for another place. */
  scan(
    text: string,
    place: Place,
    name: string,
    holder: () => string,
    isNew = (_: SecretHit): boolean => true,
  ): boolean {
    const { values } = this.evidence;
    const matches = values.scanner.scanText(text);
    const known = matches.filter(({ rule }) => values.byKey.has(rule));
    const isPartOfKnown = (match: SecretMatch): boolean =>
      known.some(({ start, end }) => start < match.end && end > match.start);
    const distinct = uniqueBy([...known, ...matches.filter((match) => !isPartOfKnown(match))], ({ value }) => value);
    for (const match of distinct.slice(0, 100)) {
      const value = values.byKey.get(match.rule);
      const hit = value ? knownHit(value, match.encodings) : hitOf(match);
      if (!isNew(hit)) continue;
      this.reported.add(hit.digest);
      this.drafts.push({ ...secretDraft(hit, place, holder(), values), name });
    }
    return matches.length > 0;
  }

  readonly isUnreported = ({ digest }: SecretHit): boolean => !this.reported.has(digest);

  warnOfName(place: Place, name: string, where: string): void {
    this.drafts.push({
      severity: 'warning',
      place,
      name,
      message: `By its name, ${name} in ${where} is a secret, though its value has no known shape.`,
      fix: 'If it is one, revoke it and keep it out of the image. If not, allow this finding by its fingerprint.',
    });
  }
}

function scanVariables(secrets: TextSecrets, evidence: Evidence): void {
  const { values } = evidence;
  const given = values.all.filter(({ kind }) => kind !== 'secret-env');
  for (const { name, value, origin } of variablesOf(evidence)) {
    if (given.some((known) => known.name === name && known.value === value)) continue;
    const holdsSecret = secrets.scan(`${name}=${value}`, 'env', name, () => `The variable, in ${origin},`);
    if (!holdsSecret && isNamedLikeSecret(name, value)) secrets.warnOfName('env', name, origin);
  }
}

/** A step such as ENV or LABEL only repeats the config, unless a later step has overwritten it. */
const ONLY_SETS_CONFIG = /^(\/bin\/sh -c #\(nop\) +)?(ENV|LABEL|CMD|ENTRYPOINT|HEALTHCHECK|ONBUILD) /;

function scanImage(secrets: TextSecrets, { image, redactArgv }: Evidence): void {
  for (const { name, text } of stringsOf({ ...image.config, Env: undefined }, '')) {
    secrets.scan(text, 'config', name, () => `The image's ${name || 'config'}`);
  }
  const variables = image.config.Env ?? [];
  for (const { createdBy, comment } of image.history) {
    const isNew = ONLY_SETS_CONFIG.test(createdBy) ? secrets.isUnreported : undefined;
    const step = (): string => `The build step \`${shorten(redactArgv([createdBy]).join(' '), 200)}\``;
    if (secrets.scan(`${createdBy}\n${comment}`, 'history', 'history', step, isNew)) continue;
    for (const { name, value } of namedSecretsIn(createdBy)) {
      if (!variables.includes(`${name}=${value}`)) secrets.warnOfName('history', name, "the image's history");
    }
  }
  for (const { name, text } of stringsOf(image.notes, '')) {
    secrets.scan(text, 'config', name, () => `The image's ${name || 'metadata'}`, secrets.isUnreported);
  }
}

/** Secrets anywhere but in files. */
export function secretsInTexts(evidence: Evidence): Draft[] {
  const { runtime, redactArgv } = evidence;
  const secrets = new TextSecrets(evidence);
  scanVariables(secrets, evidence);
  scanImage(secrets, evidence);
  const scanCommand = (argv: string[], isNew?: (hit: SecretHit) => boolean): void => {
    const holder = (): string => `The command line \`${shorten(redactArgv(argv).map(shellWord).join(' '), 300)}\``;
    secrets.scan(argv.join('\0'), 'process', baseName(programOf(redactArgv(argv.slice(0, 1)))), holder, isNew);
  };
  for (const { argv } of processesOf(runtime)) scanCommand(argv);
  if (runtime) scanCommand(runtime.configured.argv, secrets.isUnreported);
  for (const { name, text } of runtime?.output ?? [])
    secrets.scan(text, 'output', name, () => `The container's ${name}`);
  return secrets.drafts;
}
