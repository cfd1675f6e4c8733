import type { Finding } from './report.js';

/** A finding as a check gives it: not yet redacted, fingerprinted or compared with the allowlist. */
export interface Draft extends Omit<Finding, 'check' | 'fingerprint' | 'layer' | 'known'> {
  layer?: number;
  /** Tells apart findings in one place, such as two secrets in a file. It goes into the fingerprint. */
  identity?: string;
  /** For hash pins. */
  sha256?: string;
  /** The same file under other names, which an allow entry may use. */
  aliases?: string[];
}
