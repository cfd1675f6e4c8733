import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SecretDetector } from '../../src/scan/secrets/detector.js';
import { isNamedLikeSecret } from '../../src/scan/secrets/named-values.js';
import { Redactor } from '../../src/scan/secrets/redactor.js';
import { SECRET_RULES } from '../../src/scan/secrets/rules.js';
import { encode, githubToken, hex, password, privateKey, random } from '../support/tokens.js';

const rulesIn = (text, inFile = true) => [
  ...new Set(new SecretDetector().scan(Buffer.from(text), inFile).map(({ rule }) => rule)),
];
const jwt = (claims) => [{ alg: 'HS256' }, claims].map((part) => encode(JSON.stringify(part), 'base64url')).join('.');

const LEAKS = {
  anthropic: `sk-ant-api03-${random(93)}AA`,
  openrouter: `sk-or-v1-${hex(64)}`,
  openai: `sk-proj-${random(120)}`,
  'model-api': `sk-${random(48)}`,
  groq: `gsk_${random(52)}`,
  xai: `xai-${random(80)}`,
  perplexity: `pplx-${random(48)}`,
  replicate: `r8_${random(37)}`,
  nvidia: `nvapi-${random(64)}`,
  together: `tgp_v1_${random(43)}`,
  langsmith: `lsv2_pt_${hex(32)}_${hex(10)}`,
  e2b: `e2b_${hex(40)}`,
  huggingface: `hf_${random(34)}`,
  github: `github_pat_${random(22)}_${random(59)}`,
  gitlab: `glpat-${random(20)}`,
  'aws-key-id': `AKIAQ7B2C3D4${random(8).toUpperCase()}`,
  'aws-bedrock': `ABSK${encode(`BedrockAPIKey-${random(70)}`, 'base64')}`,
  'aws-secret': `aws_secret_access_key = 7${random(39)}`,
  'google-api': `AIzaSy${random(33)}`,
  'google-oauth': `GOCSPX-${random(28)}`,
  'azure-storage': `AccountName=a;AccountKey=${random(86)}==;`,
  'azure-secret': `AZURE_CLIENT_SECRET=abc8Q~${random(34)}`,
  'provider-key': `AZURE_OPENAI_API_KEY=${hex(32)}`,
  npm: `//registry.npmjs.org/:_authToken=npm_${random(36)}`,
  'npm-legacy': `_authToken=${hex(8 + 4)}-${hex(24)}`,
  pypi: `pypi-AgEIcHlwaS5vcmc${random(70)}`,
  'docker-hub': `dckr_pat_${random(27)}`,
  slack: `xoxb-1234509876-${random(24)}`,
  'slack-webhook': `https://hooks.slack.com/services/T${random(8)}/B${random(8)}/${random(24)}`,
  wandb: `wandb_v1_${random(77)}`,
  'wandb-legacy': `WANDB_API_KEY=${hex(40)}`,
  stripe: `sk_live_${random(24)}`,
  sendgrid: `SG.${random(22)}.${random(43)}`,
  databricks: `dapi${hex(32)}`,
  digitalocean: `dop_v1_${hex(64)}`,
  'github-app': `ghs_15368_${jwt({ iss: 'github' })}.${random(86)}`,
  gemini: `curl host?key=AQ.Ab8RN6${random(44)}`,
  'google-refresh': `"refresh_token": "1//0g${random(98)}"`,
  modal: `token_secret = "as-7Q${random(20)}"`,
  daytona: `dtn_${hex(64)}`,
  kaggle: `KGAT_${hex(32)}`,
  runpod: `rpa_${random(40).toUpperCase()}${random(6)}`,
  minimax: `sk-api-${random(119)}`,
  'z-ai': `ZAI_API_KEY=${hex(32)}.${random(16)}`,
  vercel: `vcp_${random(56)}`,
  cursor: `CURSOR_API_KEY=key_${hex(64)}`,
  pinecone: `pcsk_${random(6)}_${random(63)}`,
  vault: `hvs.${random(95)}`,
  artifactory: `AKCp${random(69)}`,
  tailscale: `tskey-auth-${random(12)}CNTRL-${random(32)}`,
  age: `AGE-SECRET-KEY-1${random(58, 'QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L')}`,
  rubygems: `rubygems_${hex(48)}`,
  'crates-io': `token = "cio7Q${random(30)}"`,
  'signed-url': `https://b.s3.internal/k?X-Amz-Date=20270101T000000Z&X-Amz-Security-Token=${random(900)}&X-Amz-Signature=${hex(64)}`,
  'private-key': JSON.stringify({ private_key: privateKey() }),
  jwt: `${jwt({ sub: 'ci' })}.${random(43)}`,
  'url-password': `postgres://app:${password()}@db.internal/app`,
  'password-flag': `app --db-password=${password()}`,
  'password-argument': ['app', '--password', `Correct horse' ${password()}`].join('\0'),
  'short-password-flag': `mysql -u root -p${password()}`,
  netrc: `machine api.internal\n  login ci\n  password ${password()}`,
  'basic-login': `extraheader = AUTHORIZATION: basic ${encode(`ci:${password()}`, 'base64')}`,
  bearer: `curl -H "Authorization: Bearer 7${random(31)}"`,
};

describe('secret rules', () => {
  test.each(SECRET_RULES.map(({ id }) => id))('%s is found, and masked', (id) => {
    const inFile = id !== 'password-argument';
    expect(rulesIn(`x = ${LEAKS[id]}\n`, inFile)).toEqual([id]);
    expect(rulesIn(new Redactor([]).text(LEAKS[id]), inFile)).toEqual([]);
  });

  test.each([
    `https://a.blob.internal/c?sig=${random(43)}%3D&se=2031-01-01T00%3A00Z&sv=2022-11-02`,
    `https://cdn.internal/f?Expires=2000000000&amp;Signature=${random(200)}`,
  ])('a signed URL is found with its expiry on either side', (url) => {
    expect(rulesIn(url)).toEqual(['signed-url']);
  });

  test.each([
    `ghp_${'x'.repeat(36)}`,
    `ghp_${random(20)}`,
    `tram/stops.py,sha256=ohf_${random(39)},3689`,
    ['AKIA', 'IOSFODNN7EXAMPLE'].join(''),
    `${random(30)}AIza${random(80)}`,
    `task-${random(48)}`,
    `canvas-${random(22)} as-internationalizationss pre${'cio'}${random(32)} cache_key_${hex(64)} ${random(9)}1//0${random(60)}`,
    `https://b.s3.internal/k?X-Amz-Date=20190101T000000Z&X-Amz-Signature=${hex(64)} /hook?a=1&signature=${hex(64)}`,
    `GPG_KEY=${hex(40)} GIT_COMMIT=${hex(40)}`,
    'adduser --disabled-password user1; psql --no-password test1db; gcc -lmysqlclient -pthread',
    ['train', '--eos-token', 'endoftext', '--max-token', '4096'].join('\0'),
    '--secret Name of the secret',
    '"-----BEGIN RSA PRIVATE KEY-----" in text',
    `${jwt({ name: 'John Doe' })}.${random(43)}`,
    'https://user:password@host/ https://ci:$TOKEN@git.internal https://host:8080?to=a@b.c',
    'login --password-stdin --password-file /run/key --token $TOKEN --max-tokens 4096 --password <yours>',
  ])('%s is no secret', (text) => {
    expect([rulesIn(text), rulesIn(text, false)]).toEqual([[], []]);
  });

  test.each([
    'docker login -u bob -p %',
    'wandb login %',
    'aws configure set aws_secret_access_key %',
    'curl -u ci:% host',
  ])('`%s` is found as arguments', (line) => {
    expect(rulesIn(line.replace('%', hex(40)).replaceAll(' ', '\0'), false)).toHaveLength(1);
  });

  test.each(['x;%', '@%', 'Correct horse %', "ab'%", 'a&%'])('all of the password %s is masked', (form) => {
    const tail = password();
    const value = form.replace('%', tail);
    const redactor = new Redactor([]);
    const shown = [
      redactor.text(`|2 DB_PASSWORD=${value} B=1 /bin/sh -c make`),
      redactor.argv(['app', '--password', value, `--token=${value}`, `PGPASSWORD=${value}`]),
      redactor.with(redactor.secretsIn([`\0DB_PASSWORD=${value}`])).argv(['app', value]),
    ];
    expect(shown).toEqual([
      '|2 DB_PASSWORD=[redacted] B=1 /bin/sh -c make',
      ['app', '--password', '[redacted]', '--token=[redacted]', 'PGPASSWORD=[redacted]'],
      ['app', '[redacted]'],
    ]);
  });

  test('a name counts only with a value that could be a secret', () => {
    const names =
      'DB_PASSWORD=hunter22 PGPASSWORD=hunter22 MAX_TOKENS=4096 TOKENIZERS_PARALLELISM=false SECRET_FILE=/run/s GPG_KEYS=A035C8 API_KEY=';
    expect(names.split(' ').filter((pair) => isNamedLikeSecret(...pair.split('=')))).toEqual(
      names.split(' ').slice(0, 2),
    );
  });
});

const ENCODINGS = {
  base64: (text) => encode(text, 'base64'),
  wrapped: (text) => encode(text, 'base64').replace(/.{76}/g, '$&\n'),
  base64url: (text) => encode(text, 'base64url'),
  hex: (text) => encode(text, 'hex'),
  HEX: (text) => encode(text, 'hex').toUpperCase(),
  percent: (text) => encode(text, 'hex').replace(/../g, '%$&'),
  url: encodeURIComponent,
};

test('a token or a known value is found under any two encodings, at any alignment', () => {
  const step = fc.record({ name: fc.constantFrom(...Object.keys(ENCODINGS)), before: fc.string(), after: fc.string() });
  const values = fc.oneof(fc.string({ minLength: 8, maxLength: 40 }), fc.constant('pässwörd€'));
  const property = fc.property(fc.array(step, { maxLength: 2 }), values, (steps, value) => {
    const hide = (secret) =>
      steps.reduce((text, { name, before, after }) => ENCODINGS[name](before + text + after), secret);
    const scanner = new SecretDetector([{ key: 'known', value }]);
    expect(scanner.scanText(hide(value)).map(({ rule }) => rule)).toContain('known');
    expect(scanner.scanText(hide(githubToken())).map(({ rule }) => rule)).toContain('github');
    expect(scanner.scanText(new Redactor([value]).text(hide(value)))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
});
