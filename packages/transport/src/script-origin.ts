import type { IncomingHttpHeaders } from "node:http";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];
/** Every browser names this engine. A page can change that only with a preflight, which is refused. */
const BROWSER = /\bGecko\b/;

/**
 * ActiveMQ's Jolokia refuses a request with no `Origin` or `Referer`, so scripts make one up: `localhost`, or the
 * broker's own name, with or without a scheme. This tells such a script from a page that really has that origin.
 */
export function isMadeUpByScript(origin: string, headers: IncomingHttpHeaders, requiresLogin: boolean): boolean {
  const hasScheme = origin.includes("://");
  const [named, host] = [hasScheme ? origin : `http://${origin}`, `http://${headers.host}`].map(parseUrl);
  if (named === undefined || host === undefined || headers["sec-fetch-site"] !== undefined) return false;
  if (named.hostname !== host.hostname && !LOOPBACK_NAMES.includes(named.hostname)) return false;
  if (named.port !== "" && named.port !== host.port) return false;
  // A browser always gives a scheme, and always sends `Sec-Fetch-Site` to loopback.
  if (!hasScheme || LOOPBACK_NAMES.includes(host.hostname)) return true;
  return requiresLogin && !BROWSER.test(headers["user-agent"] ?? "");
}

export function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}
