import { readFileSync } from "node:fs";
import { UnusableDatabaseError } from "../errors.ts";
import type { DatabaseAddress } from "../options.ts";

export interface TlsOptions {
  readonly rejectUnauthorized: boolean;
  readonly ca?: Buffer;
  readonly cert?: Buffer;
  readonly key?: Buffer;
}

/** The files are read for each connection, so that a renewed certificate needs no restart. */
export function tlsOptions({ kind, tls }: DatabaseAddress): TlsOptions {
  const { mode, caFile, certificateFile, keyFile } = tls;
  const [ca, cert, key] = [caFile, certificateFile, keyFile].map((file) => (file ? readPem(file) : undefined));
  // In every mode, libpq checks the certificate if it has been given the authorities.
  const verifies = mode === "verify-ca" || mode === "verify-full" || (kind === "postgresql" && ca !== undefined);
  return { rejectUnauthorized: verifies, ca, cert, key };
}

function readPem(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new UnusableDatabaseError(
      `A TLS file that the database's URL names cannot be read: ${(error as Error).message}`,
    );
  }
}
