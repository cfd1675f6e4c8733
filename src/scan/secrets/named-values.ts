import { couldBePassword, looksLikeRealPassword } from './plausibility.js';

const SECRET_NAME =
  /(^|_)(\w*PASS(WORD|WD|PHRASE)|PASS|SECRET|TOKEN|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)_?KEY)S?(_|$)/i;
/** Settings about a secret, switches, and the tokens of language models. */
const NO_SECRET =
  /_(FILE|PATH|DIR|URL|URI|NAME|ID|TYPE|LIMIT|LENGTH|COUNT|SHA\d*|COMMIT|VERSION|HELPER|ENV|STDIN)$|(^|_)(NO|DISABLED?|SKIP|ASK|MAX|MIN|NUM|EOS|BOS|PAD|UNK|SEP|CLS|MASK|STOP)_/i;

function isSecretName(name: string): boolean {
  const words = name.replace(/[-.]/g, '_');
  return SECRET_NAME.test(words) && !NO_SECRET.test(words);
}

/** By name and value together: `DB_PASSWORD=hunter22` is, and `MAX_TOKENS=4096` is not. */
export function isNamedLikeSecret(name: string, value: string): boolean {
  return isSecretName(name) && !/^\d{1,7}$/.test(value) && couldBePassword(value);
}

/** Where a value ends depends on who wrote it. The engine joins build arguments with no quotes at all. */
function endOfValue(text: string, nameAt: number, quote: string | undefined): RegExp | string {
  if (text[nameAt - 1] === '\0') return '\0';
  if (quote) return quote;
  const isBuildArgument = /^(RUN )?\|\d+ /.test(text) && !text.slice(0, nameAt).includes(' -c ');
  return isBuildArgument ? / \w+=| \/\S*sh -\w*c |\n/ : /[\s\0"]|;(?:\s|$)|&(?:&|\w+=)|'(?:\s|$)/;
}

/** `NAME=value` and `--name value` in free text, where the name says that the value is a secret. */
export function namedSecretsIn(text: string): { name: string; value: string; start: number }[] {
  const found = [];
  let done = 0;
  for (const pair of text.matchAll(/(?<![\w.-])(?:([\w.-]{1,80})=|(--[\w-]{1,80})[ \0])(["']?)/g)) {
    const name = pair[1] ?? pair[2] ?? '';
    const start = pair.index + pair[0].length;
    if (start < done || !isSecretName(name)) continue;
    const [value = ''] = text.slice(start, start + 4096).split(endOfValue(text, pair.index, pair[3]), 1);
    if (value.startsWith('-') || !isNamedLikeSecret(name, value)) continue;
    found.push({ name, value, start });
    done = start + value.length;
  }
  return found;
}

export const CREDENTIAL_FILE =
  /(^|\/)(\.env(\.(?!example|sample|template|test|dist)\w+)?|\.pypirc|\.pgpass|\.my\.cnf|kaggle\.json|credentials(\.\w+)?|\.m2\/settings\.xml)$/;

/** The passwords in a file that is kept for them. Anywhere else, such lines are mostly examples. */
export function passwordsInCredentialFile(text: string): string[] {
  const settings =
    /(?:password|passwd|secret|token|"key"|api_?key)\w{0,20}["']?(?: {0,9}[=:] {0,9}|>)["']?([^\s"'<]+)|^[^:\s]+:[\d*]+:[^:\s]+:[^:\s]+:(\S+)$/gim;
  return Array.from(text.matchAll(settings), (match) => match[1] ?? match[2] ?? '').filter(looksLikeRealPassword);
}
