import { type CryptoKey, createLocalJWKSet, errors, type JSONWebKeySet, type JWSHeaderParameters } from "jose";
import { withDeadline } from "./deadline.ts";
import { HttpClient } from "./http-client.ts";
import type { SourceContext } from "./login-source.ts";
import { publicKeysIn } from "./pem.ts";
import type { JwtSettings } from "./settings.ts";

/** So a key that the issuer has withdrawn is accepted for this long at most. */
export const KEYS_FRESH_MS = 600_000;
/** However many tokens name an unknown key, the issuer is asked no more often than this. */
export const FETCH_INTERVAL_MS = 2000;

type KeySet = ReturnType<typeof createLocalJWKSet>;

/** The keys that may have signed a token with this header. */
export type KeyFinder = (header: JWSHeaderParameters) => Promise<(CryptoKey | Uint8Array)[]>;

export function keyFinder(settings: JwtSettings, context: SourceContext): KeyFinder {
  const { secret, publicKey } = settings;
  if (secret !== undefined) return async () => [Buffer.from(secret)];
  if (publicKey === undefined) {
    const published = new PublishedKeys(settings, context);
    return (header) => published.find(header);
  }
  const keys = createLocalJWKSet({ keys: publicKeysIn(publicKey).map((key) => key.export({ format: "jwk" })) });
  // A key in PEM has no id.
  return ({ alg }) => matching(keys, { alg });
}

/** The keys that an issuer publishes, which it may replace at any time. */
class PublishedKeys {
  readonly #settings: JwtSettings;
  readonly #context: SourceContext;
  readonly #http: HttpClient;
  #keys: KeySet | undefined;
  /** In monotonic time. */
  #fetchedAt = -Infinity;
  #triedAt = -Infinity;
  #fetching: Promise<KeySet> | undefined;

  constructor(settings: JwtSettings, context: SourceContext) {
    this.#settings = settings;
    this.#context = context;
    this.#http = new HttpClient(settings);
  }

  async find(header: JWSHeaderParameters): Promise<CryptoKey[]> {
    const isFresh = this.#context.clock.monotonic() - this.#fetchedAt < KEYS_FRESH_MS;
    const known = isFresh && this.#keys !== undefined ? await matching(this.#keys, header) : [];
    if (known.length > 0) return known;
    this.#fetching ??= this.#fetchInTurn().finally(() => {
      this.#fetching = undefined;
    });
    return matching(await this.#fetching, header);
  }

  /** Waits rather than refuses, so that a token with a new key is never taken for a wrong one. */
  async #fetchInTurn(): Promise<KeySet> {
    const { clock, stop } = this.#context;
    const waitMs = this.#triedAt + FETCH_INTERVAL_MS - clock.monotonic();
    if (waitMs > 0) await new Promise<void>((resolve) => clock.after(waitMs, resolve));
    this.#triedAt = clock.monotonic();
    this.#keys = await withDeadline(clock, this.#settings.timeout, stop, async (signal) => {
      const url = this.#settings.jwksUrl ?? (await this.#discover(signal));
      return createLocalJWKSet((await this.#http.getObject(url, signal)) as unknown as JSONWebKeySet);
    });
    this.#fetchedAt = this.#triedAt;
    return this.#keys;
  }

  /** OpenID Connect Discovery 1.0, §4. */
  async #discover(signal: AbortSignal): Promise<string> {
    const { issuer } = this.#settings;
    const url = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
    const { issuer: itsName, jwks_uri: jwksUrl } = await this.#http.getObject(url, signal);
    if (itsName !== issuer) throw new Error(`${url} says that the issuer is ${itsName}, and not ${issuer}`);
    const scheme = issuer.startsWith("https:") ? /^https:/ : /^https?:/;
    if (typeof jwksUrl === "string" && scheme.test(jwksUrl)) return jwksUrl;
    throw new Error(`${url} has no jwks_uri that is as secure as itself`);
  }
}

async function matching(keys: KeySet, header: JWSHeaderParameters): Promise<CryptoKey[]> {
  try {
    return [await keys(header)];
  } catch (error) {
    if (error instanceof errors.JWKSNoMatchingKey) return [];
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
    const found: CryptoKey[] = [];
    for await (const key of error) found.push(key);
    return found;
  }
}
