import { forgetPasswords } from '../scan/secrets/passwords.js';
import { redactorFor } from './known-values.js';
import { type OutRequest, withOutFolder } from './out-folder.js';

/** Around each call of the library: it has `--out` to itself, its errors are masked, and no password outlasts it. */
export async function asLibraryCall<T>(
  options: { secretEnv?: unknown } & OutRequest,
  step: () => Promise<T>,
): Promise<T> {
  try {
    return await withOutFolder({ out: options?.out, signal: options?.signal }, step);
  } catch (error) {
    throw redactorFor(options?.secretEnv).error(error);
  } finally {
    forgetPasswords();
  }
}
