import { getCiphers } from "node:tls";
import { ListenerUriError } from "../listener-uri.ts";
import { splitNames } from "../schema/values.ts";

const VERSIONS = ["TLSv1.2", "TLSv1.3"] as const;
type Version = (typeof VERSIONS)[number];

export interface TlsLimits {
  readonly minVersion?: Version;
  readonly maxVersion?: Version;
  /** As OpenSSL lists them. */
  readonly ciphers?: string;
}

/** From Java's `enabledProtocols` and `enabledCipherSuites`. Throws a `ListenerUriError` if no client could connect. */
export function readTlsLimits(protocols: string | undefined, suites: string | undefined): TlsLimits {
  const listed = VERSIONS.filter((version) => protocols === undefined || splitNames(protocols).includes(version));
  if (listed.length === 0) {
    throw new ListenerUriError("option enabledProtocols: expected TLSv1.2 or TLSv1.3; older versions are not offered");
  }
  if (suites === undefined) return protocols === undefined ? {} : { minVersion: listed[0], maxVersion: listed.at(-1) };

  const ciphers = splitNames(suites).flatMap((suite) => openSslName(suite) ?? []);
  // A version for which no suite is listed cannot be agreed on in Java. Node would use its default suites for it.
  const versions = listed.filter((version) => ciphers.some((cipher) => versionOf(cipher) === version));
  if (versions.length === 0) {
    throw new ListenerUriError(
      `option enabledCipherSuites: none is offered with ${listed.join(" or ")}; add one such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 or TLS_AES_128_GCM_SHA256`,
    );
  }
  return { minVersion: versions[0], maxVersion: versions.at(-1), ciphers: ciphers.join(":") };
}

export function protocolsNotOffered(protocols: string): string[] {
  return splitNames(protocols).filter((name) => !VERSIONS.some((version) => version === name));
}

export function suitesNotOffered(suites: string): string[] {
  return splitNames(suites).filter((suite) => openSslName(suite) === undefined);
}

/** TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256 is ECDHE-RSA-AES128-SHA256. The suites of TLS 1.3 have only one name. */
function openSslName(suite: string): string | undefined {
  const name = suite.includes("_WITH_")
    ? suite
        .replace(/^(TLS|SSL)_(RSA_WITH_)?|WITH_|CBC_|(?<=POLY1305)_SHA256/g, "")
        .replace("AES_", "AES")
        .replaceAll("_", "-")
    : suite;
  return getCiphers().includes(name.toLowerCase()) ? name : undefined;
}

function versionOf(cipher: string): Version {
  return cipher.startsWith("TLS_") ? "TLSv1.3" : "TLSv1.2";
}
