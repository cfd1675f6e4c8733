import type { Finding } from '../../checks/finding.js';
import { shellWord } from '../../util/text.js';
import type { ImageReport, Report } from '../report.js';
import { allowScopesIn, findingsToAllow } from './allow-entries.js';

const MOST = { fingerprints: 4, images: 3 };

/** The `allow` commands that a report shows. */
export class AllowCommands {
  private readonly scopeOf: (image: ImageReport) => string;
  private readonly ending: string[];

  constructor({ images }: Report, configFile: string | undefined) {
    this.scopeOf = allowScopesIn(images);
    this.ending = [...(configFile ? ['--config', configFile] : []), '--reason', 'WHY'];
  }

  /** It names the images, so that it works from a CI log, with no report at hand. Missing where it would be long. */
  for(findings: Finding[], images: ImageReport[]): string | undefined {
    const fingerprints = [...new Set(findings.flatMap(findingsToAllow).map(({ fingerprint }) => fingerprint))];
    if (fingerprints.length > MOST.fingerprints || images.length > MOST.images) return undefined;
    return this.command([...fingerprints, ...images.flatMap((image) => ['--image', this.scopeOf(image)])]);
  }

  general(): string {
    return this.command(['FINGERPRINT', '--report', 'report.json']);
  }

  private command(words: string[]): string {
    return ['audit-cleanroom', 'allow', ...words, ...this.ending].map(shellWord).join(' ');
  }
}
