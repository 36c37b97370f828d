// Two brokers each sign a statement that holds the other's nonce. So both prove the secret, and neither sends it.
import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";

export function newNonce(): string {
  return randomBytes(16).toString("hex");
}

export function prove(secret: string, statement: string): string {
  return createHmac("sha256", secret).update(statement).digest("hex");
}

export function isProof(offered: string | undefined, secret: string, statement: string): boolean {
  const [given, expected] = [Buffer.from(offered ?? ""), Buffer.from(prove(secret, statement))];
  return given.length === expected.length && timingSafeEqual(given, expected);
}
