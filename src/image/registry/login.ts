import * as z from 'zod';
import { credentialsFor } from './credentials.js';
import { parseDocument } from './documents.js';
import type { Location } from './mirrors.js';
import { isLoopback } from './proxy.js';
import { StatusError } from './refusals.js';
import { type Call, isSuccess, type Reply, readDocument, type Transport } from './transport.js';

// https://distribution.github.io/distribution/spec/auth/token/

const headerValue = z.string().regex(/^[!-~]*$/);
const tokenSchema = z.object({ token: headerValue, access_token: headerValue }).partial();

/** Answers a registry's 401. Gives the `Authorization` header to go on with, if there is any. */
export async function logIn(
  { registry, repository }: Location,
  refusal: Reply,
  transport: Transport,
  signal: AbortSignal,
): Promise<string | undefined> {
  const challenge = refusal.header('www-authenticate') ?? '';
  const isBearer = /^bearer/i.test(challenge);
  const field = (name: string): string => new RegExp(`${name}="([^"]*)"`).exec(challenge)?.[1] ?? '';
  if (isBearer && !URL.canParse(field('realm'))) throw new Error(`${registry} does not say where to log in`);
  const realm = isBearer ? new URL(field('realm')) : refusal.url;
  const isSafe = (url: URL): boolean => url.protocol === 'https:' || (isLoopback(url) && isLoopback(refusal.url));
  if (!isSafe(realm) || !isSafe(refusal.url)) throw new Error(`${registry} asks for a login over plain HTTP`);

  let loginProblem: unknown;
  // An anonymous token may do, so trouble with the stored login is told only if it does not.
  const credentials = await credentialsFor({ registry, repository }, signal).catch((error) => {
    loginProblem = error;
  });
  const basic =
    credentials?.password &&
    `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
  if (!isBearer) {
    if (loginProblem) throw loginProblem;
    return basic;
  }
  const query = { service: field('service'), scope: `repository:${repository}:pull` };
  let call: Call = { method: 'GET', headers: basic ? { authorization: basic } : {}, signal };
  if (credentials?.identitytoken) {
    const grant = {
      grant_type: 'refresh_token',
      refresh_token: credentials.identitytoken,
      client_id: 'audit-cleanroom',
    };
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    call = { method: 'POST', headers, body: String(new URLSearchParams({ ...query, ...grant })), signal };
  } else for (const [name, value] of Object.entries(query)) realm.searchParams.set(name, value);
  const reply = await transport.send(realm, call);
  if (!isSuccess(reply)) throw loginProblem ?? new StatusError(reply, `the login service of ${registry}`);
  const { token, access_token } = parseDocument(await readDocument(reply), tokenSchema, "the registry's token");
  return `Bearer ${token || access_token}`;
}
