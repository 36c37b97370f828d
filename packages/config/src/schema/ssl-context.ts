import { z } from "zod";
import { oneOf, path, secret, text } from "./values.ts";

const keys = z.strictObject({
  certificate: path.optional().describe("The broker's certificate, followed by any intermediate ones, as PEM."),
  key: path.optional().describe("Its private key, as PEM."),
  keyStore: path.optional().describe("Instead of those two: a PKCS #12 or JKS file that holds both."),
  keyStorePassword: secret.optional().describe("Opens `keyStore`, or an encrypted `key`."),
  keyStoreKeyPassword: secret.optional().describe("Opens the key in a JKS file, if it has a password of its own."),
  keyAlias: text.optional().describe("Which key of `keyStore` to use, if it has several."),
  trustStore: path
    .optional()
    .describe(
      "The authorities that sign clients' and other brokers' certificates, as PEM, PKCS #12 or JKS. No other is trusted.",
    ),
  trustStorePassword: secret.optional().describe("Opens a `trustStore` that is not PEM."),
  crlPath: path.optional().describe("Lists of revoked client certificates, as PEM, or one list as DER."),
  minVersion: oneOf("TLSv1.2", "TLSv1.3").prefault("TLSv1.2").describe("The oldest protocol version allowed."),
  ciphers: text.optional().describe("The allowed ciphers, as OpenSSL lists them. Unset, Node's defaults."),
});

/** As PEM: the contents of those files that Node cannot read as they are. */
export interface ConvertedFiles {
  readonly chain?: string;
  /** So named that a support bundle hides it. */
  readonly secretKey?: string;
  readonly trusted?: string;
  readonly revocationList?: string;
}

export type SslContextConfig = z.output<typeof keys> & { readonly converted?: ConvertedFiles };

export const sslContext = keys
  .refine(
    ({ certificate, key, keyStore, trustStore }) => {
      if (keyStore) return !certificate && !key;
      // A broker that only dials others needs no certificate of its own.
      return certificate || key ? certificate && key : trustStore;
    },
    { error: "expected either certificate and key, or keyStore" },
  )
  .transform((context): SslContextConfig => context);
