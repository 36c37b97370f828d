import { type Exchange, HttpError } from "./exchange.ts";

/** Every browser names this engine, and no page can stop it. PowerShell and WinHTTP say only `Mozilla`. */
const BROWSER = /\bGecko\b/;
/** The listener has already refused a request in which one of these shows another site. */
const SIGNS_OF_SOURCE = ["sec-fetch-site", "origin", "referer"];

/** A GET consumes, and a browser also sends GETs that its user never meant, with any login that it remembers. */
export function refuseUnintendedGet(exchange: Exchange): void {
  if (exchange.method !== "GET") return;
  if (exchange.header("sec-purpose") !== undefined) throw new HttpError(403, "A prefetch may not take a message");
  // Over plain HTTP to another machine there is only `Referer`, which a page can turn off.
  const hidesSource = SIGNS_OF_SOURCE.every((name) => exchange.header(name) === undefined);
  if (hidesSource && BROWSER.test(exchange.header("user-agent") ?? "")) {
    throw new HttpError(403, "This browser's GET does not show which site it comes from; use DELETE, or HTTPS");
  }
}
