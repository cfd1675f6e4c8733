import { processesOf } from '../../facts/runtime.js';
import type { Scene } from '../../facts/scene.js';
import { type PasswordDigest, type SecretHit, valueKeysIn, withMembers } from '../../scan/entry.js';
import { hitOf, type SecretMatch } from '../../scan/secrets/detector.js';
import { isNamedLikeSecret, namedSecretsIn } from '../../scan/secrets/named-values.js';
import { passwordDigests } from '../../scan/secrets/passwords.js';
import type { GapDraft } from '../../util/gaps.js';
import { LIMITS } from '../../util/limits.js';
import { plural, uniqueBy } from '../../util/text.js';
import type { Place } from '../finding.js';
import { variablesOf } from '../variables.js';
import { type Holder, type SecretDraft, secretDraft, valueHit } from './finding.js';
import { isSideCarLogin } from './props.js';

interface Where {
  place: Place;
  name?: string;
  holder: Holder;
  /** It only repeats another place, so what is reported there is left out. */
  isEcho?: boolean;
}

/** A step such as ENV or LABEL only repeats the config, unless a later step has overwritten it. */
const ONLY_SETS_CONFIG = /^(\/bin\/sh -c #\(nop\) +)?(ENV|LABEL|CMD|ENTRYPOINT|HEALTHCHECK|ONBUILD) /;

/** Every string of some JSON, by its dotted path. A list of strings is a command line, and stays together. */
export function stringsOf(value: unknown, path: string): { name: string; text: string }[] {
  if (typeof value === 'string') return [{ name: path, text: `${path.split('.').at(-1)}=${value}` }];
  if (Array.isArray(value) && value.every((each) => typeof each === 'string'))
    return [{ name: path, text: value.join('\0') }];
  return Object.entries(value && typeof value === 'object' ? value : {}).flatMap(([key, inner]) => [
    { name: path, text: key },
    ...stringsOf(inner, path ? `${path}.${key}` : key),
  ]);
}

/** The secrets anywhere but in files. */
export class TextSecrets {
  readonly findings: SecretDraft[] = [];
  readonly gaps: GapDraft[] = [];
  private readonly reported = new Set<string | undefined>();

  constructor(private readonly scene: Scene) {
    this.searchVariables();
    this.searchImage();
    this.searchAttestations();
    const { runtime } = scene;
    for (const { argv } of processesOf(runtime)) this.search(argv.join('\0'), { place: 'process', holder: { argv } });
    const { argv = [] } = runtime?.configured ?? {};
    this.search(argv.join('\0'), { place: 'process', holder: { argv }, isEcho: true });
    for (const { name, text } of runtime?.output ?? [])
      this.search(text, { place: 'output', name, holder: { subject: `The container's ${name}` } });
  }

  private searchVariables(): void {
    const given = this.scene.values.all.filter(({ kind }) => kind !== 'secret-env');
    for (const { name, value, origin } of variablesOf(this.scene)) {
      if (given.some((known) => known.name === name && known.value === value)) continue;
      const holder = { subject: `The variable, in ${origin},` };
      const first = this.findings.length;
      if (!this.search(`${name}=${value}`, { place: 'env', name, holder }) && isNamedLikeSecret(name, value))
        this.warnOfName('env', name, origin, passwordDigests(value));
      for (const draft of this.findings.slice(first)) {
        draft.isImageVariable = this.scene.image.config.Env?.includes(`${name}=${value}`);
        if (!draft.isVendors && isSideCarLogin(value, draft.facts.kind === 'named', this.scene.task))
          draft.excusedBy = "the login of one of the task's own services";
      }
    }
  }

  private searchImage(): void {
    const { config, history, notes } = this.scene.image;
    for (const { name, text } of stringsOf({ ...config, Env: undefined }, ''))
      this.search(text, { place: 'config', name, holder: { subject: `The image's ${name || 'config'}` } });
    for (const { createdBy: step, comment } of history) {
      const isEcho = ONLY_SETS_CONFIG.test(step);
      if (this.search(`${step}\n${comment}`, { place: 'history', name: 'history', holder: { step }, isEcho })) continue;
      for (const { name, value } of namedSecretsIn(step))
        if (!config.Env?.includes(`${name}=${value}`))
          this.warnOfName('history', name, "the image's history", passwordDigests(value));
    }
    for (const { name, text } of stringsOf(notes, ''))
      this.search(text, {
        place: 'config',
        name,
        holder: { subject: `The image's ${name || 'metadata'}` },
        isEcho: true,
      });
  }

  private searchAttestations(): void {
    for (const { name, content: whole } of this.scene.attestations) {
      const where: Where = { place: 'config', name, holder: { subject: `The image's ${name}` }, isEcho: true };
      for (const { content } of withMembers({ path: '', size: 0, content: whole }))
        this.report([...valueKeysIn(content).map(valueHit), ...(content.secrets ?? [])], where);
      for (const { name, digest, passwords } of whole.metadata?.secretArguments ?? [])
        if (!this.reported.has(digest)) this.warnOfName('config', name, "the image's provenance", passwords);
    }
  }

  /** Returns whether the text holds any secret. */
  private search(text: string, where: Where): boolean {
    const { detector, byKey } = this.scene.values;
    const matches = detector.scanText(text);
    const known = matches.filter(({ rule }) => byKey.has(rule));
    const isPartOfKnown = (match: SecretMatch): boolean =>
      known.some(({ start, end }) => start < match.end && end > match.start);
    const distinct = uniqueBy([...known, ...matches.filter((match) => !isPartOfKnown(match))], ({ value }) => value);
    if (distinct.length > LIMITS.secretsInFile) {
      const reason = `a text of the ${where.place} has more than ${plural(LIMITS.secretsInFile, 'secret')}, too many to list`;
      this.gaps.push({ probe: 'secret', reason });
    }
    this.report(distinct.slice(0, LIMITS.secretsInFile).map(hitOf), where);
    return matches.length > 0;
  }

  private report(hits: SecretHit[], { place, name, holder, isEcho }: Where): void {
    for (const hit of hits) {
      const draft = secretDraft(hit, place, holder, this.scene.values);
      if (isEcho && this.reported.has(draft.identity)) continue;
      this.reported.add(draft.identity);
      this.findings.push({ ...draft, name });
    }
  }

  private warnOfName(place: Place, name: string, where: string, passwords: PasswordDigest[]): void {
    this.findings.push({ severity: 'warning', place, name, passwords, facts: { kind: 'named', where } });
  }
}
