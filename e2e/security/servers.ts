// Stand-ins for a company's identity provider and login service, on loopback.

import { constants, createHmac, generateKeyPairSync, type KeyObject, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Identity } from "../../test-support/certificates.ts";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { Inbox } from "../support/inbox.ts";

export interface Received {
  path: string;
  headers: http.IncomingHttpHeaders;
  body: Record<string, string>;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  /** Text goes as it is, and anything else as JSON. */
  body?: unknown;
}

export async function startWebServer(answer: (request: Received) => Reply | Promise<Reply>, tls?: Identity) {
  const requests = new Inbox<Received>("the web server");
  const serve: http.RequestListener = async (request, response) => {
    const received = { path: request.url, headers: request.headers, body: JSON.parse((await text(request)) || "{}") };
    requests.push(received);
    const { status = 200, headers, body = "" } = await answer(received);
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  };
  const server = tls ? https.createServer({ key: tls.key, cert: tls.cert }, serve) : http.createServer(serve);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => void server.close().closeAllConnections();
  cleanUpLater(stop);
  return { url: `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, stop };
}

const KEY_MAKERS = {
  RS256: () => generateKeyPairSync("rsa", { modulusLength: 2048 }),
  PS256: () => generateKeyPairSync("rsa", { modulusLength: 2048 }),
  ES256: () => generateKeyPairSync("ec", { namedCurve: "P-256" }),
  EdDSA: () => generateKeyPairSync("ed25519"),
};

export interface SigningKey {
  alg: string;
  kid?: string;
  publicKey?: KeyObject;
  sign(data: Buffer): Buffer;
}

/** Tokens are signed with Node alone, so that the broker's library is not judged by itself. */
export function newKey(alg: keyof typeof KEY_MAKERS = "ES256"): SigningKey {
  const { publicKey, privateKey } = KEY_MAKERS[alg]();
  const padding = alg === "PS256" ? { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 } : {};
  const options = { key: privateKey, dsaEncoding: "ieee-p1363", ...padding } as const;
  return { alg, kid: randomUUID(), publicKey, sign: (data) => sign(alg === "EdDSA" ? null : "sha256", data, options) };
}

export function secretKey(secret: string): SigningKey {
  return { alg: "HS256", sign: (data) => createHmac("sha256", secret).update(data).digest() };
}

export function pemOf({ publicKey }: SigningKey): string {
  return publicKey.export({ type: "spki", format: "pem" }).toString();
}

export const inSeconds = (seconds: number) => Math.floor(Date.now() / 1000) + seconds;

/** A claim that is undefined is left out. */
export function signToken(key: SigningKey, claims: object): string {
  const parts = [
    { alg: key.alg, kid: key.kid },
    { aud: "mq", exp: inSeconds(3600), ...claims },
  ];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${key.sign(Buffer.from(signed)).toString("base64url")}`;
}

/** An OpenID provider, which publishes whatever is in `keys`. */
export async function startIssuer(tls?: Identity) {
  const keys = [newKey()];
  const server = await startWebServer(({ path }) => {
    if (path === "/.well-known/openid-configuration")
      return { body: { issuer: server.url, jwks_uri: `${server.url}/keys` } };
    return { body: { keys: keys.map(({ kid, publicKey }) => ({ kid, ...publicKey.export({ format: "jwk" }) })) } };
  }, tls);
  const token = (claims: object, key = keys[0]) => signToken(key, { iss: server.url, ...claims });
  return { ...server, keys, token };
}
