import { isNamedLikeSecret } from './named-values.js';
import { couldBePassword, looksIssued, looksLikeRealPassword, looksRandom } from './plausibility.js';

export interface SecretRule {
  id: string;
  /** Reads after "holds", as in "holds a GitHub token". */
  title: string;
  /** What a match starts with, in any letter case: three characters or more. */
  keywords: string[];
  /** Tried where a keyword is. The secret is the group `value`, else the whole match. */
  pattern: RegExp;
  /** The prefix is short enough to occur by chance, so the match may not be a part of a longer word. */
  isolated?: boolean;
  /** How far before the keyword the pattern looks, where that is more than a few words. */
  lookBehind?: number;
  /** No vendor issues this shape, so test suites and manuals are full of harmless ones. */
  generic?: boolean;
  /** Its value is known only by the name before it. */
  isNamed?: boolean;
  /** `inFile` asks for more caution than a command line or a variable needs. */
  accept(value: string, context: { inFile: boolean; groups: Record<string, string | undefined> }): boolean;
}

function token(id: string, title: string, keywords: string[], pattern: RegExp, isolated = false): SecretRule {
  return { id, title, keywords, pattern, isolated, accept: looksIssued };
}

/** For keys that have no prefix and are known only by the name they are given. */
function named(id: string, title: string, names: string[], shape: string): SecretRule {
  const pattern = new RegExp(
    `(?:${names.join('|').replaceAll(' ', '[ \\0]')})["']?[ \\t]*[=: \\0][ \\t]*["']?(?<value>${shape})(?![\\w/+])`,
    'i',
  );
  return {
    id,
    title,
    keywords: names,
    isNamed: true,
    pattern,
    accept: (value) => looksRandom(value) && /\d|[A-Z].*[a-z]/.test(value),
  };
}

const acceptPassword: SecretRule['accept'] = (value, { inFile }) =>
  inFile ? looksLikeRealPassword(value) : couldBePassword(value);

const PASSWORD_FLAGS = ['-pass', '-pwd', '-token', '-api-key', '-api_key', '-apikey', '-secret'];

function passwordFlagAfter(boundary: string): string {
  return String.raw`(?<=(?:${boundary})(?<prefix>-[\w-]{0,30}))-(?:pass(?:word|wd|phrase)?|pwd|token|api[-_]?key|secret(?:-key)?)`;
}

const acceptFlag: SecretRule['accept'] = (value, context) =>
  isNamedLikeSecret(`${context.groups.prefix}-password`, value) &&
  !/^(id|type)=/.test(value) &&
  acceptPassword(value, context);

const DOCUMENTATION_HOST = /(^|\.)(example(\.\w+)?|host(name)?|domain(\.\w+)?|foo(\.\w+)?)$/i;

function isLogin(base64: string, inFile: boolean): boolean {
  const password = /^[!-9;-~]*:([ -~]+)$/.exec(Buffer.from(base64, 'base64').toString('latin1').trim())?.[1];
  return password !== undefined && acceptPassword(password, { inFile, groups: {} });
}

function isLiveJwt(value: string): boolean {
  const [header = '', claims = ''] = value.split('.').map((part) => Buffer.from(part, 'base64url').toString());
  // Manuals keep tokens that expired before 2020.
  if (Number(/"exp": ?(\d+)/.exec(claims)?.[1]) < 1_577_836_800) return false;
  // "John Doe" and "joe" are the examples of jwt.io and RFC 7519.
  return header.includes('"alg"') && looksRandom(value) && !/John Doe|"iss":"joe"|"1234567890"|example/i.test(claims);
}

/** For a prefix that also starts ordinary words. */
function wordLikeToken(id: string, title: string, prefix: string, length: number): SecretRule {
  const pattern = new RegExp(`(?<![\\w+/-])${prefix}[A-Za-z\\d]{${length}}(?![\\w+/=-])`);
  const accept = (value: string): boolean => looksRandom(value) && looksLikeRealPassword(value.slice(prefix.length));
  return { id, title, keywords: [prefix], pattern, accept };
}

/** A signed URL states when it expires, or for AWS and Google when it was made, a week before at most. */
function isLiveSignedUrl(query: string): boolean {
  const year = /(?:^|[&;?])(?:X-(?:Amz|Goog)-Date|se)=(\d{4})/i.exec(query)?.[1];
  const seconds = /(?:^|[&;?])Expires=(\d{9,11})\b/.exec(query)?.[1];
  // Manuals are full of old ones. A fixed year keeps a cached result true.
  return (year ? Number(year) : new Date(Number(seconds) * 1000).getUTCFullYear()) >= 2026;
}

// Prefixes: https://docs.github.com/en/code-security/secret-scanning/introduction/supported-secret-scanning-patterns
// Lengths of the newer ones: the rules of https://github.com/betterleaks/betterleaks and
// https://github.com/mongodb/kingfisher
export const SECRET_RULES: SecretRule[] = [
  token('anthropic', 'an Anthropic key', ['sk-ant-'], /sk-ant-[a-z]{2,6}\d\d-[\w-]{32,200}/),
  token('openrouter', 'an OpenRouter key', ['sk-or-'], /sk-or-v1-[0-9a-f]{64}/),
  token(
    'openai',
    'an OpenAI key',
    ['sk-'],
    /sk-(?:(?:proj|svcacct|admin|None)-[\w-]{32,250}|[A-Za-z\d]{20}T3BlbkFJ[A-Za-z\d]{20})/,
  ),
  token('model-api', 'a model API key', ['sk-'], /(?<!ta|di|ri|ma|de|fla)sk-(?:[A-Za-z\d]{48}|[0-9a-f]{32})/, true),
  token('groq', 'a Groq key', ['gsk_'], /gsk_[A-Za-z\d]{48,56}/),
  token('xai', 'an xAI key', ['xai-'], /xai-[A-Za-z\d]{70,90}/),
  token('perplexity', 'a Perplexity key', ['pplx-'], /pplx-[A-Za-z\d]{48}/),
  token('replicate', 'a Replicate token', ['r8_'], /r8_[A-Za-z\d]{37}/, true),
  token('nvidia', 'an NVIDIA key', ['nvapi-'], /nvapi-[\w-]{60,70}/),
  token('together', 'a Together key', ['tgp_v1_'], /tgp_v1_[\w-]{43}/),
  token('langsmith', 'a LangSmith key', ['lsv2_'], /lsv2_(?:pt|sk)_[0-9a-f]{32}_[0-9a-f]{10}/),
  token('e2b', 'an E2B key', ['e2b_'], /e2b_[0-9a-f]{40}/),
  token('huggingface', 'a Hugging Face token', ['hf_', 'api_org_'], /(?:hf|api_org)_[A-Za-z\d]{34,40}/, true),
  token(
    'github',
    'a GitHub token',
    ['ghp_', 'gho_', 'ghu_', 'ghs_', 'ghr_', 'github_pat_'],
    /gh[pousr]_[A-Za-z\d]{36}|github_pat_\w{82}/,
  ),
  // https://github.com/aquasecurity/trivy/issues/10591
  token(
    'github-app',
    'a GitHub token',
    ['ghs_'],
    /ghs_\d{1,12}_(?<value>[\w-]{10,1000}\.[\w-]{10,2000}\.[\w-]{10,1000})/,
  ),
  token(
    'gitlab',
    'a GitLab token',
    ['glpat-', 'gldt-', 'glrt-', 'glptt-', 'glcbt-'],
    /gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,300}/,
  ),
  token('aws-key-id', 'an AWS access key', ['AKIA', 'ASIA'], /A[KS]IA[A-Z\d]{16}/, true),
  token('aws-bedrock', 'an Amazon Bedrock key', ['ABSK'], /ABSKQmVkcm9ja0FQSUtleS[A-Za-z\d+/]{60,250}/),
  named(
    'aws-secret',
    'an AWS secret key',
    ['secret_access_key', 'secretaccesskey', 'aws_secret_key'],
    '[A-Za-z\\d/+]{40}',
  ),
  token('google-api', 'a Google API key', ['AIza'], /AIza[\w-]{35}/, true),
  token('google-oauth', 'a Google OAuth credential', ['ya29.', 'GOCSPX-'], /ya29\.[\w.-]{50,2000}|GOCSPX-[\w-]{28}/),
  token('gemini', 'a Gemini key', ['AQ.'], /AQ\.Ab8[\w-]{40,100}/),
  token('google-refresh', 'a Google refresh token', ['1//0'], /(?<![\w+/])1\/\/0[\w-]{40,300}(?![\w+/=-])/),
  named(
    'azure-storage',
    'an Azure access key',
    ['AccountKey', 'SharedAccessKey', 'azure_storage_key'],
    '(?!Eby8vdM02xNO)[A-Za-z\\d/+]{43,86}={1,2}',
  ),
  named('azure-secret', 'an Azure client secret', ['client_secret', 'clientsecret'], '[\\w~.-]{3}\\dQ~[\\w~.-]{31,34}'),
  named(
    'provider-key',
    'a model API key',
    [
      'openai_api_key',
      'openai_key',
      'azure_api_key',
      'mistral_api_key',
      'cohere_api_key',
      'co_api_key',
      'together_api_key',
      'fireworks_api_key',
    ],
    '[A-Za-z\\d]{32,100}|fw_[A-Za-z\\d]{20,40}',
  ),
  token('npm', 'an npm token', ['npm_'], /npm_[A-Za-z\d]{36}/, true),
  named('npm-legacy', 'an npm token', ['_authToken'], '(?!npm_)[A-Za-z\\d][A-Za-z\\d+/=-]{19,200}'),
  token('pypi', 'a PyPI token', ['pypi-'], /pypi-AgE[\w-]{50,1000}/),
  token('docker-hub', 'a Docker Hub token', ['dckr_'], /dckr_[po]at_[\w-]{27,40}/),
  token('slack', 'a Slack token', ['xox', 'xapp-'], /(?:xox[abeprs]|xapp)-\d[A-Za-z\d-]{20,250}/),
  token(
    'slack-webhook',
    'a Slack webhook',
    ['hooks.slack.com/'],
    /hooks\.slack\.com\/services\/T\w{8,12}\/B\w{8,12}\/(?<value>\w{24})/,
  ),
  token('wandb', 'a Weights & Biases key', ['wandb_v1_'], /wandb_v1_\w{60,90}/),
  named(
    'wandb-legacy',
    'a Weights & Biases key',
    ['wandb_api_key', 'wandb_key', 'wandb_token', 'wandb login'],
    '(?:local-)?[0-9a-f]{40}',
  ),
  token('stripe', 'a Stripe key', ['sk_live_', 'rk_live_'], /[sr]k_live_[A-Za-z\d]{24,99}/),
  token('sendgrid', 'a SendGrid key', ['SG.'], /SG\.[\w-]{22}\.[\w-]{43}/, true),
  token('databricks', 'a Databricks token', ['dapi'], /dapi[0-9a-f]{32}/, true),
  token('digitalocean', 'a DigitalOcean token', ['dop_v1_'], /dop_v1_[0-9a-f]{64}/),
  wordLikeToken('modal', 'a Modal token', 'as-', 22),
  token('daytona', 'a Daytona key', ['dtn_'], /dtn_[0-9a-f]{64}/),
  token('kaggle', 'a Kaggle token', ['KGAT_'], /KGAT_[A-Za-z\d]{32,64}/),
  token('runpod', 'a RunPod key', ['rpa_'], /rpa_[A-Za-z\d]{46}/, true),
  token('minimax', 'a MiniMax key', ['sk-api-'], /sk-api-[\w-]{119}/),
  named(
    'z-ai',
    'a Z.ai key',
    ['zai_api_key', 'z_ai_api_key', 'zhipu_api_key', 'zhipuai_api_key', 'glm_api_key', 'anthropic_auth_token'],
    '[0-9a-f]{32}\\.[A-Za-z\\d]{16}',
  ),
  token('vercel', 'a Vercel token', ['vcp_', 'vci_', 'vca_', 'vcr_', 'vck_'], /vc[piark]_[A-Za-z\d]{56}/, true),
  named('cursor', 'a Cursor key', ['cursor_api_key'], 'key_[0-9a-f]{64}'),
  token('pinecone', 'a Pinecone key', ['pcsk_'], /pcsk_[A-Za-z\d]{5,6}_[A-Za-z\d]{63}/),
  token('vault', 'a Vault token', ['hvs.', 'hvb.'], /hv[sb]\.[\w-]{90,300}/),
  token('artifactory', 'an Artifactory token', ['AKCp', 'cmVmd'], /AKCp[A-Za-z\d]{68,70}|cmVmd[A-Za-z\d]{59}/, true),
  token('tailscale', 'a Tailscale key', ['tskey-'], /tskey-[a-z]{3,10}-\w{8,24}-\w{20,80}/),
  token('age', 'an age key', ['AGE-SECRET-KEY-1'], /AGE-SECRET-KEY-1[A-Z\d]{58}/),
  token('rubygems', 'a RubyGems key', ['rubygems_'], /rubygems_[0-9a-f]{48}/),
  wordLikeToken('crates-io', 'a crates.io token', 'cio', 32),
  {
    id: 'signed-url',
    title: 'a signed URL',
    keywords: ['signature=', 'sig='],
    pattern:
      /(?<=(?<before>\?[^\s\0"'<>?]{0,4000})(?<=[?&;](?:X-Amz-|X-Goog-)?))(?:Signature|sig)=(?<value>[\w%+/=~-]{28,1100})(?<after>[^\s\0"'<>]{0,3000})/i,
    lookBehind: 4096,
    generic: true,
    accept: (value, { groups }) => looksRandom(value) && isLiveSignedUrl(`${groups.before}&${groups.after}`),
  },
  {
    id: 'private-key',
    title: 'a private key',
    keywords: ['-----BEGIN '],
    // A header alone is code that parses keys. Line breaks may be escaped, or turned into spaces.
    pattern:
      /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\s"',+]|\\+[rn]){0,200}(?:[A-Z][\w-]{2,20}: [^\n\\]{1,100}(?:\s|\\[rn]){1,9}){0,3}(?<value>[A-Za-z\d+/]{40}(?:[A-Za-z\d+/=\s]|\\+[rn/]){8,7000})/,
    generic: true,
    accept: (value) => new Set(value).size >= 16,
  },
  {
    id: 'jwt',
    title: 'a JSON Web Token',
    keywords: ['eyJ'],
    pattern: /eyJ[\w-]{10,1000}\.eyJ[\w-]{6,6000}\.[\w-]{20,1000}/,
    generic: true,
    accept: isLiveJwt,
  },
  {
    id: 'url-password',
    title: 'a password in a URL',
    keywords: ['://'],
    pattern: /:\/\/(?<user>[!#$%&*+\-.\w=~{}]{0,100}):(?<value>[!#-&(-;=?-[\]^_a-~]{1,300})@(?<host>[\w.$[{-]{1,200})/,
    generic: true,
    accept: (value, context) => {
      const { user, host = '' } = context.groups;
      const isExample = context.inFile && DOCUMENTATION_HOST.test(host) && value.length < 12;
      // `https://host:8080?mail=a@b` has a port, not a password.
      const isPath =
        /^\d*[/?#,;]/.test(value) || (value.includes('/') && (context.inFile || !looksLikeRealPassword(value)));
      return value !== user && !isExample && !isPath && acceptPassword(value, context);
    },
  },
  {
    id: 'password-flag',
    title: 'a password given as a flag',
    keywords: PASSWORD_FLAGS,
    // After a space, a plain word is more often help text or a user's name than a password.
    pattern: new RegExp(
      String.raw`${passwordFlagAfter(`^|[\\s"']`)}(?:=| (?![A-Za-z]+(?:[\s.,]|$)))["']?(?<value>[!#-&(-,.-~][!#-&(-~]{3,300})`,
    ),
    generic: true,
    accept: acceptFlag,
  },
  {
    id: 'password-argument',
    title: 'a password given as a flag',
    keywords: PASSWORD_FLAGS,
    // In a real command line, all of the argument is the value.
    pattern: new RegExp(String.raw`${passwordFlagAfter('\\0')}[=\0](?<value>[^-\0][^\0]{3,1000})`),
    generic: true,
    accept: (value, context) => !context.inFile && acceptFlag(value, context),
  },
  {
    id: 'short-password-flag',
    title: 'a password given as a flag',
    keywords: ['mysql', 'mariadb', 'sshpass', 'docker login', 'redis-cli', 'curl'],
    pattern:
      /(?<![\w-])(?:(?:mysql|mariadb)\w{0,8}(?=[ \0])[^\n;|&]{0,200}?[ \0]-p(?!thread|ipe|edantic)|(?:sshpass|docker[ \0]login)[^\n;|&]{0,100}?[ \0]-p[ \0]?|redis-cli[^\n;|&]{0,100}?[ \0]-a[ \0]|curl(?=[ \0])[^\n;|&]{0,200}?[ \0](?:-u|--user)[ \0]["']?[\w.@-]{1,80}:)["']?(?<value>[!#-&(-~]{4,300})/,
    generic: true,
    accept: acceptPassword,
  },
  {
    id: 'netrc',
    title: 'a password in netrc form',
    keywords: ['machine '],
    pattern: /machine \S{1,200}\s{1,20}login \S{1,100}\s{1,20}password (?<value>[!#-&(-[\]-~]{4,300})/,
    generic: true,
    accept: acceptPassword,
  },
  {
    id: 'basic-login',
    title: 'a login in base64',
    keywords: ['authorization', '"auth"', '_auth'],
    pattern: /(?:authorization["']?[:=] ?["']?basic |"auth": ?"|_auth ?= ?"?)(?<value>[A-Za-z\d+/]{12,2000}={0,2})/i,
    generic: true,
    accept: (value, { inFile }) => isLogin(value, inFile),
  },
  {
    id: 'bearer',
    title: 'a bearer token',
    keywords: ['authorization'],
    pattern: /authorization["']?[:=] ?["']?(?:bearer|token) (?<value>(?!eyJ)[\w.~+/-]{20,2000})/i,
    generic: true,
    accept: (value) => looksRandom(value) && looksLikeRealPassword(value),
  },
];

/** Found by the name of its file and not by a pattern, so it is no more than a warning. */
export const IN_CREDENTIAL_FILE = { id: 'credential-file', title: 'what seems to be a password', generic: true };

export const RULES_BY_ID = new Map<string, Pick<SecretRule, 'title' | 'generic' | 'isNamed' | 'isolated'>>(
  [...SECRET_RULES, IN_CREDENTIAL_FILE].map((rule) => [rule.id, rule]),
);

/** A token that a service issued, or a value that the user gave. Test suites are not full of these. */
export const isVendors = ({ rule }: { rule: string }): boolean => !RULES_BY_ID.get(rule)?.generic;
