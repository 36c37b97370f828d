import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { isMadeUpByScript, parseUrl } from "./script-origin.ts";

export interface SiteRules {
  /** In lower case, beside `localhost` and IP addresses. */
  readonly allowedHosts: readonly string[];
  /** Other sites whose pages may call the paths that `isShared` names, such as `https://app.example.com`. */
  readonly allowedOrigins: readonly string[];
  isShared(path: string): boolean;
  /** Whether a request for this path may have any `Host`, or none, because it needs a login or reveals nothing. */
  acceptsAnyHost(path: string): boolean;
  /** Whether any site may link to this path, because loading it changes and reveals nothing. */
  isPage(path: string): boolean;
}

export type SiteVerdict =
  | { readonly kind: "own" }
  | { readonly kind: "shared"; readonly origin: string }
  | { readonly kind: "refused"; readonly reason: string };

const OWN: SiteVerdict = { kind: "own" };

/** Keeps a web page that an operator happens to visit from reaching the broker through the operator's browser. */
export function judgeSite(
  { method, url = "", headers }: Pick<IncomingMessage, "method" | "url" | "headers">,
  rules: SiteRules,
): SiteVerdict {
  const [path] = url.split("?", 1);
  const hostName = headers.host === undefined ? "" : (parseUrl(`http://${headers.host}`)?.hostname ?? "");
  // A page whose own name has come to resolve to this machine would pass every other test.
  if (!isKnownHost(hostName, rules) && !rules.acceptsAnyHost(path)) {
    return refused(`its Host, ${JSON.stringify(headers.host ?? "")}, is not in http.allowedHosts`);
  }
  const site = headers["sec-fetch-site"];
  const isNavigation = method === "GET" && (headers["sec-fetch-mode"] ?? "navigate") === "navigate";
  if (isNavigation && headers.origin === undefined && rules.isPage(path)) return OWN;

  // Over plain HTTP to another machine, a browser's GET has only its `Referer` to show where it comes from.
  const origin = headers.origin ?? (site === undefined ? headers.referer : undefined);
  const source = origin === undefined ? undefined : parseUrl(origin);
  if (source !== undefined && rules.isShared(path) && rules.allowedOrigins.includes(source.origin)) {
    return { kind: "shared", origin: source.origin };
  }
  if (site !== undefined && site !== "same-origin" && site !== "none") {
    return refused("it comes from another site's page");
  }
  if (origin === undefined) return OWN;
  if (source !== undefined && source.host === parseUrl(`${source.protocol}//${headers.host}`)?.host) return OWN;
  // A reverse proxy may have replaced the `Host` that the browser sent.
  if (site === "same-origin" && rules.allowedHosts.includes(source?.hostname ?? "")) return OWN;
  if (isMadeUpByScript(origin, headers, rules.acceptsAnyHost(path))) return OWN;
  return refused(`it comes from ${JSON.stringify(source?.origin ?? origin)}, which is another site`);
}

function isKnownHost(name: string, { allowedHosts }: SiteRules): boolean {
  return name === "localhost" || isIP(name.replace(/^\[(.*)\]$/, "$1")) !== 0 || allowedHosts.includes(name);
}

function refused(reason: string): SiteVerdict {
  return { kind: "refused", reason };
}
