import type { X509Certificate } from "node:crypto";

const DER_INTEGER = 0x02;
const DER_UTC_TIME = 0x17;
const DER_GENERALIZED_TIME = 0x18;
const DER_SEQUENCE = 0x30;
const DER_EXPLICIT_VERSION = 0xa0;

interface DerValue {
  readonly tag: number;
  readonly content: Buffer;
}

/** What some revocation lists say. Their signatures are not checked here. */
export class Revocations {
  readonly #revoked = new Set<string>();
  /** By issuer: until when its newest list holds. */
  readonly #nextUpdates = new Map<string, number>();

  /** Throws if a list is damaged. */
  constructor(lists: readonly string[]) {
    for (const pem of lists) {
      // RFC 5280, 5.1: the signed part's sequences are the algorithm, the issuer and, if any are, the revoked.
      const fields = signedFields(Buffer.from(pem.replace(/-----[^-]+-----/g, ""), "base64"));
      const [, issuer, revoked] = fields.filter(({ tag }) => tag === DER_SEQUENCE);
      for (const entry of revoked === undefined ? [] : derValues(revoked.content)) {
        this.#revoked.add(identity(issuer, derValues(entry.content)[0]));
      }
      const [, nextUpdate] = fields.filter(({ tag }) => tag === DER_UTC_TIME || tag === DER_GENERALIZED_TIME);
      const until = nextUpdate === undefined ? Infinity : timeOf(nextUpdate);
      this.#nextUpdates.set(nameOf(issuer), Math.max(until, this.#nextUpdates.get(nameOf(issuer)) ?? 0));
    }
  }

  has(certificate: X509Certificate): boolean {
    const { issuer, serialNumber } = fieldsOf(certificate);
    return this.#revoked.has(identity(issuer, serialNumber));
  }

  /** Whether its issuer's list is here, and current. */
  covers(certificate: X509Certificate): boolean {
    return (this.#nextUpdates.get(nameOf(fieldsOf(certificate).issuer)) ?? 0) > Date.now();
  }
}

/** RFC 5280, 4.1: after the optional version come the serial number, the algorithm and the issuer. */
function fieldsOf(certificate: X509Certificate): { serialNumber: DerValue; issuer: DerValue } {
  const [serialNumber, , issuer] = signedFields(certificate.raw).filter(({ tag }) => tag !== DER_EXPLICIT_VERSION);
  return { serialNumber, issuer };
}

function identity(issuer: DerValue, serialNumber: DerValue): string {
  if (serialNumber.tag !== DER_INTEGER) throw new RangeError("A serial number must be an integer");
  return `${nameOf(issuer)} ${serialNumber.content.toString("hex")}`;
}

function nameOf(issuer: DerValue): string {
  return issuer.content.toString("base64");
}

/** RFC 5280, 4.1.2.5: a year of two digits is from 1950 to 2049. */
function timeOf({ tag, content }: DerValue): number {
  const digits = content.toString("latin1");
  const century = digits < "50" ? "20" : "19";
  const full = tag === DER_UTC_TIME ? century + digits : digits;
  return Date.parse(full.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)/, "$1-$2-$3T$4:$5:"));
}

function signedFields(der: Buffer): DerValue[] {
  const [envelope] = derValues(der);
  const [signedPart] = derValues(envelope.content);
  return derValues(signedPart.content);
}

function derValues(bytes: Buffer): DerValue[] {
  const values: DerValue[] = [];
  for (let offset = 0; offset < bytes.length; ) {
    const lengthByte = bytes.readUInt8(offset + 1);
    const extraLengthBytes = lengthByte < 0x80 ? 0 : lengthByte - 0x80;
    const start = offset + 2 + extraLengthBytes;
    const end = start + (extraLengthBytes === 0 ? lengthByte : bytes.readUIntBE(offset + 2, extraLengthBytes));
    values.push({ tag: bytes[offset], content: bytes.subarray(start, end) });
    offset = end;
  }
  return values;
}
