import { BlockList, isIP } from 'node:net';

// The rules are Go's, which Docker and Podman follow: https://pkg.go.dev/golang.org/x/net/http/httpproxy

export const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/** `range` is an address, or a block such as `10.0.0.0/8`. */
function isInRange(address: string, range: string): boolean {
  const [first = '', bits] = range.split('/');
  const family = isIP(address);
  const [type, most] = family === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  const prefix = Number(bits ?? most);
  if (family === 0 || isIP(first) !== family || !(prefix >= 0 && prefix <= most)) return false;
  const list = new BlockList();
  list.addSubnet(first, Math.floor(prefix), type);
  return list.check(address, type);
}

function isExcluded(url: URL, entry: string): boolean {
  const [, name = entry, port] = isIP(entry) ? [] : (/^(.*):(\d+)$/.exec(entry) ?? []);
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  const host = withoutBrackets(url.hostname);
  if (isIP(host)) return name === '*' || isInRange(host, withoutBrackets(name));
  const domain = name.replace(/^\*(?=\.)/, '');
  return name === '*' || host === domain || host.endsWith(domain.startsWith('.') ? domain : `.${domain}`);
}

/** The proxy that the environment names for a URL. */
export function proxyFor(url: URL, env = process.env): URL | undefined {
  const read = (name: string): string | undefined => env[name] || env[name.toLowerCase()];
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const value = read(variable)?.trim();
  const excluded =
    read('NO_PROXY')
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (!value || isLoopback(url) || excluded.some((entry) => isExcluded(url, entry))) return undefined;
  const address = value.includes('://') ? value : `http://${value}`;
  // The value is not quoted, as it may hold a password.
  if (!/^https?:/i.test(address) || !URL.canParse(address))
    throw new Error(`${variable} is not the http:// or https:// address of a proxy`);
  return new URL(address);
}
