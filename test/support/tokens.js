import { generateKeyPairSync, randomInt } from 'node:crypto';

const ALPHANUMERIC = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

export const random = (length, alphabet = ALPHANUMERIC) =>
  Array.from({ length }, () => alphabet[randomInt(alphabet.length)]).join('');
export const hex = (length) => `0123456789${random(length - 10, '0123456789abcdef')}`;
export const githubToken = () => `ghp_${random(36)}`;
export const password = () => `q7Z${random(13)}`;
export const privateKey = () =>
  generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
export const encode = (text, encoding) => Buffer.from(text).toString(encoding);
