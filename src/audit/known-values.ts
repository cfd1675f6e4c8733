import { scryptSync } from 'node:crypto';
import { type KnownValue, SHORTEST_KNOWN_VALUE } from '../content/secrets/values.js';
import { UsageError } from '../model/errors.js';

/** Searches are cached under their key, so it is a salted, slow hash of the value. */
export function secretEnvValues(names: string[], salt: () => string): KnownValue[] {
  return [...new Set(names)].map((name) => {
    // `--secret-env $TOKEN` and `--secret-env TOKEN=…` are easy slips, so a doubtful name is not repeated.
    const shown = /^[A-Z_][A-Z\d_]*$/.test(name) ? `--secret-env ${name}` : '--secret-env takes the name of a variable';
    const value = process.env[name]?.trim();
    if (!value) throw new UsageError(`${shown}: the variable is not set, so nothing would be looked for`);
    if (value.length < SHORTEST_KNOWN_VALUE) {
      throw new UsageError(
        `${shown}: the value is shorter than ${SHORTEST_KNOWN_VALUE} characters, and would match by chance`,
      );
    }
    return { name, value, kind: 'secret-env', key: `value:${scryptSync(value, salt(), 16).toString('hex')}` };
  });
}
