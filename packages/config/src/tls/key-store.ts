import { createPrivateKey, X509Certificate } from "node:crypto";
import type * as Jks from "jks-js";
import type * as Forge from "node-forge";

/** The first bytes of a JKS file, and of a JCEKS file. */
const JKS_MAGIC = "feedfeed";
const JCEKS_MAGIC = "cececece";
/** Java marks the certificates that a PKCS #12 file trusts with this attribute. */
const TRUSTED_ATTRIBUTE = { oid: "2.16.840.1.113894.746875.1.1", name: "trustedKeyUsage" };

export interface KeyEntry {
  readonly alias: string | undefined;
  /** The key's own certificate, then its issuers. */
  readonly chain: readonly X509Certificate[];
  /** As PEM. A JKS file gives each key a password of its own. */
  openKey(password: string): string;
}

export interface KeyStore {
  readonly keys: readonly KeyEntry[];
  /** The certificates that are entries of their own, and not a key's. */
  readonly trusted: readonly X509Certificate[];
}

/** Its message completes a sentence that starts with the file's name. */
export class KeyStoreError extends Error {
  override readonly name = "KeyStoreError";
}

export function isJceks(bytes: Buffer): boolean {
  return bytes.toString("hex", 0, 4) === JCEKS_MAGIC;
}

/** Reads JKS, or PKCS #12 in any encryption. As in Java, the contents tell which it is, and not the name or type. */
export function readKeyStore(bytes: Buffer, password = ""): KeyStore {
  try {
    return bytes.toString("hex", 0, 4) === JKS_MAGIC ? readJks(bytes, password) : readPkcs12(bytes, password);
  } catch (error) {
    const { message } = error as Error;
    if (/password/i.test(message)) throw new KeyStoreError("does not open: the password is wrong or missing");
    throw new KeyStoreError(`is damaged, or is not JKS, PKCS #12 or PEM (${message})`);
  }
}

function readJks(bytes: Buffer, password: string): KeyStore {
  // `require` runs a library only when it is needed, as `import()` would if reading a configuration could wait.
  const jks: typeof Jks = require("jks-js");
  const keys: KeyEntry[] = [];
  const trusted: X509Certificate[] = [];
  for (const entry of jks.parseJks(bytes, password)) {
    if ("cert" in entry) {
      trusted.push(new X509Certificate(entry.cert.value));
      continue;
    }
    const openKey = (keyPassword: string): string => {
      try {
        return jks.decrypt(entry.protectedPrivateKey, keyPassword);
      } catch (error) {
        const isPassword = (error as Error).message === "Cannot recover key";
        const reason = isPassword ? "its own password is wrong or missing" : "expected an RSA or EC key";
        throw new KeyStoreError(`has a key "${entry.alias}" that does not open: ${reason}`);
      }
    };
    keys.push({ alias: entry.alias, chain: entry.chain.map(({ value }) => new X509Certificate(value)), openKey });
  }
  return { keys, trusted };
}

function readPkcs12(bytes: Buffer, password: string): KeyStore {
  const { asn1, pkcs12, pki }: typeof Forge = require("node-forge");
  // forge drops the attributes that it has no name for.
  pki.oids[TRUSTED_ATTRIBUTE.oid] = TRUSTED_ATTRIBUTE.name;
  const { safeContents } = pkcs12.pkcs12FromAsn1(asn1.fromDer(bytes.toString("latin1")), password);
  const bags = safeContents.flatMap(({ safeBags }) => safeBags);
  const toDer = (value: Forge.asn1.Asn1): Buffer => Buffer.from(asn1.toDer(value).getBytes(), "latin1");

  // forge takes apart what has an RSA key, and leaves the rest as ASN.1.
  const certificates = bags
    .filter(({ type }) => type === pki.oids.certBag)
    .map((bag) => ({
      certificate: new X509Certificate(toDer(bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1)),
      isMarked: TRUSTED_ATTRIBUTE.name in bag.attributes,
    }));
  const all = certificates.map(({ certificate }) => certificate);
  const keys = bags
    .filter(({ type }) => type !== pki.oids.certBag)
    .flatMap((bag): KeyEntry[] => {
      const der = toDer(bag.key ? pki.wrapRsaPrivateKey(pki.privateKeyToAsn1(bag.key)) : bag.asn1);
      const key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
      const own = all.find((certificate) => certificate.checkPrivateKey(key));
      const openKey = (): string => key.export({ type: "pkcs8", format: "pem" }).toString();
      return own === undefined ? [] : [{ alias: bag.attributes.friendlyName?.[0], chain: chainOf(own, all), openKey }];
    });
  // OpenSSL marks nothing, but a file with no key can only be meant as a list of whom to trust.
  const trusted = certificates.filter(({ isMarked }) => isMarked || keys.length === 0);
  return { keys, trusted: trusted.map(({ certificate }) => certificate) };
}

function chainOf(certificate: X509Certificate, candidates: readonly X509Certificate[]): X509Certificate[] {
  const others = candidates.filter(({ raw }) => !raw.equals(certificate.raw));
  const issuer = others.find((other) => certificate.checkIssued(other) && certificate.verify(other.publicKey));
  return issuer === undefined ? [certificate] : [certificate, ...chainOf(issuer, others)];
}
