import { resolve } from "node:path";
import { publicKeysIn } from "@ferrymq/auth";
import { checkCertificateFiles } from "./certificate-files.ts";
import { reveal } from "./jasypt.ts";
import { ConfigError, type KeyPath } from "./problems.ts";
import type { Config } from "./schema/config.ts";
import type { Sources } from "./sources.ts";
import { type Origin, whereabouts } from "./validate.ts";

/** RFC 7518, 3.2. Whoever has one token can guess at the secret offline. */
const MIN_SECRET_LENGTH = 32;
const MIN_RSA_BITS = 2048;
const KEY_TYPES = ["rsa", "ec", "ed25519"];
const SECRET_KEYS = ["secret", "bindPassword", "bearerToken"] as const;

type SourceKeys = { trustStore?: string } & { [Key in (typeof SECRET_KEYS)[number]]?: string };

/** With the secrets of JWT, LDAP and HTTP logins opened, and their files checked. A `publicKey` becomes its PEM. */
export function withLoginSources(config: Config, sources: Sources, origin: Origin): Config {
  const fail = (path: KeyPath, message: string): never => {
    throw new ConfigError([{ ...whereabouts(path, origin), message }]);
  };

  function complete<Keys extends SourceKeys>(keys: Keys | undefined, ...path: string[]): Keys | undefined {
    if (keys === undefined) return undefined;
    const at = (key: string) => whereabouts([...path, key], origin);
    checkCertificateFiles({ trustStore: keys.trustStore }, sources, at);
    const opened = SECRET_KEYS.flatMap((key) => {
      const given = keys[key];
      return given === undefined ? [] : [[key, reveal(given, config.encryption, sources.env, at(key))]];
    });
    return { ...keys, ...Object.fromEntries(opened) };
  }

  function readPublicKey(given: string): string {
    const path = ["authentication", "jwt", "publicKey"];
    const isInline = given.includes("-----BEGIN ");
    const pem = isInline ? given : sources.text(resolve(origin.directory, given), whereabouts(path, origin));
    const problem = problemWithKeys(pem);
    return problem === undefined ? pem : fail(path, problem);
  }

  const { authentication, authorization } = config;
  const jwt = complete(authentication.jwt, "authentication", "jwt");
  if (jwt?.secret !== undefined && jwt.secret.length < MIN_SECRET_LENGTH) {
    const message = `expected at least ${MIN_SECRET_LENGTH} characters; "openssl rand -hex 32" makes a good one`;
    fail(["authentication", "jwt", "secret"], message);
  }
  return {
    ...config,
    authentication: {
      ...authentication,
      jwt: jwt && { ...jwt, publicKey: jwt.publicKey && readPublicKey(jwt.publicKey) },
      ldap: complete(authentication.ldap, "authentication", "ldap"),
      http: complete(authentication.http, "authentication", "http"),
    },
    authorization: authorization && { ...authorization, ldap: complete(authorization.ldap, "authorization", "ldap") },
  };
}

function problemWithKeys(pem: string): string | undefined {
  if (pem.includes("PRIVATE KEY-----"))
    return 'holds a private key; "openssl pkey -pubout" makes the public one from it';
  try {
    const keys = publicKeysIn(pem);
    if (keys.length === 0) return "expected a public key or a certificate, as PEM";
    const isUsable = keys.every(({ asymmetricKeyType = "", asymmetricKeyDetails }) => {
      return KEY_TYPES.includes(asymmetricKeyType) && (asymmetricKeyDetails?.modulusLength ?? Infinity) >= MIN_RSA_BITS;
    });
    return isUsable ? undefined : `expected EC, Ed25519, or RSA with at least ${MIN_RSA_BITS} bits`;
  } catch {
    return "the key is cut short or damaged";
  }
}
