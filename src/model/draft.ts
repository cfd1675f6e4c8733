import type { Finding } from './report.js';

/** A finding as a check gives it: not yet redacted, fingerprinted or compared with the allowlist. */
export interface Draft extends Omit<Finding, 'check' | 'fingerprint' | 'layer' | 'known'> {
  layer?: number;
  /** Tells apart findings in one place, such as two secrets in a file. It goes into the fingerprint. */
  identity?: string;
  /** Why the check itself allows it. */
  excusedBy?: string;
  /** The secret that it is about, so that the same one can be masked wherever else it stands. */
  secret?: { digest: string; length: number };
  /** For hash pins. */
  sha256?: string;
  /** The same file under other names, which an allow entry may use. */
  aliases?: string[];
}
