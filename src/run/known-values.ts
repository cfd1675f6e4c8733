import { randomBytes, randomUUID, scryptSync } from 'node:crypto';
import { VALUE_KEY } from '../scan/entry.js';
import { Redactor } from '../scan/secrets/redactor.js';
import { type KnownValue, SHORTEST_KNOWN_VALUE } from '../scan/secrets/values.js';
import { UsageError } from '../util/errors.js';
import { nameIsListed } from '../util/patterns.js';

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
    return { name, value, kind: 'secret-env', key: VALUE_KEY + scryptSync(value, salt(), 16).toString('hex') };
  });
}

const HARMLESS_NAMES =
  'PATH HOME PWD OLDPWD SHELL USER LOGNAME HOSTNAME TERM COLORTERM LANG LANGUAGE LC_* TZ TMPDIR EDITOR PAGER XDG_* NODE_ENV PYTHONPATH LD_LIBRARY_PATH'.split(
    ' ',
  );

/** The variables that the container gets besides the config's, as `NAME=value`, and those of them that are to be watched for. */
export function passedIn(decoyNames: string[], passEnv: string[]): { env: string[]; values: KnownValue[] } {
  const known = (kind: KnownValue['kind'], name: string, value: string): KnownValue => ({
    kind,
    name,
    value,
    key: VALUE_KEY + randomUUID(),
    isFresh: true,
  });
  const decoys = [...new Set(decoyNames)].map((name) => known('decoy', name, `d${randomBytes(15).toString('hex')}`));
  const passed = Object.entries(process.env)
    .filter(([name]) => nameIsListed(passEnv, name) && !decoyNames.includes(name))
    .map(([name, value = '']) => known('pass-env', name, value));
  const watched = passed.filter(
    ({ name, value }) => value.length >= SHORTEST_KNOWN_VALUE && !nameIsListed(HARMLESS_NAMES, name),
  );
  return { env: [...passed, ...decoys].map(({ name, value }) => `${name}=${value}`), values: [...decoys, ...watched] };
}

/** For text that quotes the user's own input. It works even if the options are wrong. */
export function redactorFor(secretEnv: unknown): Redactor {
  const values = [secretEnv].flat().flatMap((name) => process.env[String(name)]?.trim() || []);
  return new Redactor(values.filter((value) => value.length >= 4));
}
