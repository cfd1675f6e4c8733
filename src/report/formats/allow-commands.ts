import type { Finding } from '../../checks/finding.js';
import { shellWord } from '../../util/text.js';
import type { ImageReport, Report } from '../report.js';
import { type AllowScopes, allowScopesIn, findingsToAllow, isLiteralScope, isOfOneTask } from './allow-entries.js';
import type { Caller } from './format.js';

export const REASON_PLACEHOLDER = 'WHY';
const MOST = { fingerprints: 4, images: 3 };

const fingerprintsOf = (findings: Finding[]): Set<string> =>
  new Set(findings.flatMap(findingsToAllow).map(({ fingerprint }) => fingerprint));

/** The `allow` commands that a report shows. */
export class AllowCommands {
  private readonly scopeOf: AllowScopes;

  constructor(
    { images }: Report,
    private readonly caller: Caller = {},
  ) {
    this.scopeOf = allowScopesIn(images);
  }

  /** It names the images, so that it works from a CI log. Missing where it would be long, or allow more than is there. */
  for(findings: Finding[], images: ImageReport[]): string | undefined {
    const fingerprints = [...fingerprintsOf(findings)];
    if (fingerprints.length > MOST.fingerprints || images.length > MOST.images) return undefined;
    const scopes = images.map((image) => this.scopeOf(image, findings.some(isOfOneTask)));
    const areInAll = images
      .map((image) => fingerprintsOf(image.findings))
      .every((own) => fingerprints.every((each) => own.has(each)));
    return areInAll && scopes.every(isLiteralScope)
      ? this.command([...fingerprints, ...scopes.flatMap((scope) => ['--image', scope])])
      : undefined;
  }

  general(): string {
    const { out } = this.caller;
    return this.command(['FINGERPRINT', ...(out ? ['--report', out] : ['--image', 'NAME'])]);
  }

  private command(words: string[]): string {
    const { hasNpx, config } = this.caller;
    const ending = [...(config ? ['--config', config] : []), '--reason', REASON_PLACEHOLDER];
    return [...(hasNpx ? ['npx'] : []), 'audit-cleanroom', 'allow', ...words, ...ending].map(shellWord).join(' ');
  }
}
