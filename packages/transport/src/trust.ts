import { X509Certificate } from "node:crypto";
import { TlsSettingsError } from "./errors.ts";
import { Revocations } from "./revocation.ts";

/** What OpenSSL appends to a certificate that may end a client's chain although it is no root. */
const TRUSTED_FOR_CLIENTS = Buffer.from("300c300a06082b06010505070302", "hex");

/**
 * The authorities and revocations in force. OpenSSL judges each handshake; this mostly narrows its verdict,
 * as when a reload takes away the standing of an open connection.
 */
export class Trust {
  /** Some certificate is trusted without its root, as Java allows. */
  readonly hasPartialChains: boolean;
  readonly #bySubject = new Map<string, X509Certificate[]>();
  /** By fingerprint: the trusted certificates whose issuer is not trusted too, or is they themselves. */
  readonly #anchors = new Set<string>();
  readonly #revocationLists: string[];
  readonly #revocations: Revocations;
  /** OpenSSL would ask for a root's list about an issuing authority, even where that authority ends the chain. */
  readonly #checksListsItself: boolean;

  constructor(ca: string | Buffer | undefined, crl: string | Buffer | undefined) {
    let trusted: X509Certificate[];
    this.#revocationLists = revocationListsIn(crl);
    try {
      trusted = pemBlocks(ca, "CERTIFICATE").map((pem) => new X509Certificate(pem));
      this.#revocations = new Revocations(this.#revocationLists);
    } catch (error) {
      throw new TlsSettingsError("A trusted certificate or a revocation list is damaged", { cause: error });
    }
    if (trusted.length === 0) {
      throw new TlsSettingsError("Client certificates need the certificate of at least one trusted authority, as PEM");
    }
    if (crl !== undefined && this.#revocationLists.length === 0) {
      throw new TlsSettingsError("The revocation list is not in PEM form");
    }
    for (const certificate of trusted) {
      this.#bySubject.set(certificate.subject, [...this.#named(certificate.subject), certificate]);
    }
    const anchors = trusted.filter((each) => isRoot(each) || !issuerOf(each, this.#named(each.issuer)));
    for (const { fingerprint256 } of anchors) this.#anchors.add(fingerprint256);
    this.hasPartialChains = !anchors.every(isRoot);
    this.#checksListsItself = crl !== undefined && anchors.some((anchor) => anchor.ca && !isRoot(anchor));
  }

  /** Node's TLS server does not pass `allowPartialTrustChain` on, so each issuing authority is marked instead. */
  forOpenSsl(): { ca: string[]; crl: string[] } {
    const ca = [...this.#bySubject.values()].flat().map((certificate) => {
      if (!certificate.ca || isRoot(certificate) || !this.#isAnchor(certificate)) return certificate.toString();
      const lines = Buffer.concat([certificate.raw, TRUSTED_FOR_CLIENTS])
        .toString("base64")
        .replace(/.{1,64}/g, "$&\n");
      return `-----BEGIN TRUSTED CERTIFICATE-----\n${lines}-----END TRUSTED CERTIFICATE-----\n`;
    });
    return { ca, crl: this.#checksListsItself ? [] : this.#revocationLists };
  }

  /** Whether this very certificate is trusted, and current, although its issuer is unknown. */
  pins(certificate: X509Certificate): boolean {
    const isCurrent = Date.parse(certificate.validFrom) <= Date.now() && Date.now() <= Date.parse(certificate.validTo);
    return isCurrent && !certificate.ca && !isRoot(certificate) && this.#isAnchor(certificate);
  }

  /** Whether this very certificate is in the trust store, which is all that Java asks of it. */
  holds({ subject, fingerprint256 }: X509Certificate): boolean {
    return this.#named(subject).some((each) => each.fingerprint256 === fingerprint256);
  }

  /** The chain starts with the client's own certificate, and goes on with whatever else the client sent. */
  problemWith(
    chain: readonly X509Certificate[],
    weaknessOf?: (links: readonly X509Certificate[]) => string | undefined,
  ): string | undefined {
    const passed = new Set<X509Certificate>();
    for (let link: X509Certificate | undefined = chain[0]; link !== undefined; ) {
      if (this.#revocations.has(link)) return "it is revoked";
      if (this.#isAnchor(link)) return weaknessOf?.([...passed, link]);
      if (this.#checksListsItself && !this.#revocations.covers(link))
        return "its issuer has no current revocation list";
      passed.add(link);
      const candidates: X509Certificate[] = [...this.#named(link.issuer), ...chain];
      link = issuerOf(
        link,
        candidates.filter((candidate) => !passed.has(candidate)),
      );
    }
    return "no trusted authority signed it";
  }

  #named(subject: string): X509Certificate[] {
    return this.#bySubject.get(subject) ?? [];
  }

  #isAnchor(certificate: X509Certificate): boolean {
    return this.#anchors.has(certificate.fingerprint256);
  }
}

export function isRoot(certificate: X509Certificate): boolean {
  return certificate.issuer === certificate.subject;
}

function issuerOf(certificate: X509Certificate, candidates: readonly X509Certificate[]): X509Certificate | undefined {
  return candidates.find((issuer) => certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey));
}

/** One PEM block each, because Node reads only the first list in a string. */
export function revocationListsIn(crl: string | Buffer | undefined): string[] {
  return pemBlocks(crl, "X509 CRL");
}

export function pemBlocks(text: string | Buffer | undefined, label: string): string[] {
  return text?.toString().match(new RegExp(`-----BEGIN ${label}-----[^-]+-----END ${label}-----`, "g")) ?? [];
}
