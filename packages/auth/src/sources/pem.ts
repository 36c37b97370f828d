import { createPublicKey, type KeyObject } from "node:crypto";

const BLOCK = /-----BEGIN ((?:RSA )?PUBLIC KEY|CERTIFICATE)-----([^-]+)-----END \1-----/g;

/** Of each public key and certificate in the text. Throws if one is damaged. */
export function publicKeysIn(pem: string): KeyObject[] {
  // YAML and environment variables often turn the line breaks into spaces, or into `\n` as two characters.
  return [...pem.matchAll(BLOCK)].map(([, label, base64]) =>
    createPublicKey(`-----BEGIN ${label}-----\n${base64.replace(/\s|\\n/g, "")}\n-----END ${label}-----`),
  );
}
