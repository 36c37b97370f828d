// X.509 certificates and revocation lists (RFC 5280) made with Node alone, so that tests need no openssl.

import { generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";
import { isIPv4 } from "node:net";
import { temporaryFile } from "./files.ts";

/** A key and its certificate as PEM, and the same as files. Spread it into Node's TLS options as it is. */
export interface Identity {
  readonly key: string;
  /** Followed by the intermediate authorities, if there are any. */
  readonly cert: string;
  readonly keyFile: string;
  readonly certFile: string;
  readonly serialNumber: Buffer;
}

/** A common name, or the parts of a name with the least specific first: `{ O: "Example", CN: "device-7" }`. */
export type Subject = string | Partial<Record<keyof typeof NAME_PARTS, string>>;

const NAME_PARTS = { O: "55040a", OU: "55040b", CN: "550403" };
const DAY_MS = 24 * 60 * 60 * 1000;

function der(tag: number, ...contents: Buffer[]): Buffer {
  const content = Buffer.concat(contents);
  const { length } = content;
  if (length < 0x80) return Buffer.from([tag, length, ...content]);
  if (length < 0x100) return Buffer.from([tag, 0x81, length, ...content]);
  return Buffer.from([tag, 0x82, length >> 8, length & 0xff, ...content]);
}

const sequence = (...items: Buffer[]) => der(0x30, ...items);
const integer = (bytes: Buffer) => der(0x02, bytes);
const objectId = (hex: string) => der(0x06, Buffer.from(hex, "hex"));
const TRUE = der(0x01, Buffer.from([0xff]));
const ECDSA_WITH_SHA256 = sequence(objectId("2a8648ce3d040302"));

function daysFromNow(days: number): Buffer {
  const digits = new Date(Date.now() + days * DAY_MS).toISOString().replace(/\D/g, "");
  return der(0x17, Buffer.from(`${digits.slice(2, 14)}Z`));
}

function encodeName(subject: Subject): Buffer {
  const parts = Object.entries(typeof subject === "string" ? { CN: subject } : subject);
  const encodePart = ([part, text]) => der(0x31, sequence(objectId(NAME_PARTS[part]), der(0x0c, Buffer.from(text))));
  return sequence(...parts.map(encodePart));
}

const IS_AUTHORITY = sequence(objectId("551d13"), TRUE, der(0x04, sequence(TRUE)));

function alternativeNames(hosts: string[]): Buffer {
  const encodeHost = (host: string) =>
    isIPv4(host) ? der(0x87, Buffer.from(host.split(".").map(Number))) : der(0x82, Buffer.from(host));
  return sequence(objectId("551d11"), der(0x04, sequence(...hosts.map(encodeHost))));
}

function signAsPem(label: string, content: Buffer, key: KeyObject): string {
  const signed = sequence(content, ECDSA_WITH_SHA256, der(0x03, Buffer.from([0]), sign("sha256", content, key)));
  return `-----BEGIN ${label}-----\n${signed.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}

const newKeys = () => generateKeyPairSync("ec", { namedCurve: "P-256" });
const newSerialNumber = () => Buffer.from([0x40, ...randomBytes(11)]);

export class Authority {
  /** Its own certificate, which a peer trusts as `ca`. */
  readonly cert: string;
  readonly certFile: string;
  readonly #name: Buffer;
  readonly #keys = newKeys();
  /** What follows each certificate that it issues. */
  readonly #chain: string;

  constructor(name = "FerryMQ test authority", parent?: Authority) {
    this.#name = encodeName(name);
    this.cert = (parent ?? this).#certify(this.#name, this.#keys.publicKey, newSerialNumber(), IS_AUTHORITY, 30);
    this.certFile = temporaryFile("ca.pem", this.cert);
    this.#chain = parent === undefined ? "" : this.cert + parent.#chain;
  }

  issueServer(subject: Subject = "localhost", hosts = ["localhost", "127.0.0.1"]): Identity {
    return this.#issue(subject, hosts, 30);
  }

  issueClient(subject: Subject, { expired = false } = {}): Identity {
    return this.#issue(subject, ["client.invalid"], expired ? -1 : 30);
  }

  /** As PEM. */
  revocationList(...revoked: Identity[]): string {
    const entries = revoked.map(({ serialNumber }) => sequence(integer(serialNumber), daysFromNow(-1)));
    const header = [integer(Buffer.from([1])), ECDSA_WITH_SHA256, this.#name, daysFromNow(-1), daysFromNow(30)];
    const list = entries.length > 0 ? [sequence(...entries)] : [];
    return signAsPem("X509 CRL", sequence(...header, ...list), this.#keys.privateKey);
  }

  #issue(subject: Subject, hosts: string[], validDays: number): Identity {
    const { publicKey, privateKey } = newKeys();
    const serialNumber = newSerialNumber();
    const key = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
    const own = this.#certify(encodeName(subject), publicKey, serialNumber, alternativeNames(hosts), validDays);
    const cert = own + this.#chain;
    return {
      key,
      cert,
      keyFile: temporaryFile("key.pem", key),
      certFile: temporaryFile("cert.pem", cert),
      serialNumber,
    };
  }

  #certify(subject: Buffer, publicKey: KeyObject, serialNumber: Buffer, extension: Buffer, validDays: number): string {
    const content = sequence(
      der(0xa0, integer(Buffer.from([2]))),
      integer(serialNumber),
      ECDSA_WITH_SHA256,
      this.#name,
      sequence(daysFromNow(-2), daysFromNow(validDays)),
      subject,
      publicKey.export({ type: "spki", format: "der" }),
      der(0xa3, sequence(extension)),
    );
    return signAsPem("CERTIFICATE", content, this.#keys.privateKey);
  }
}
