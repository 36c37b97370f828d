import { RefusalError } from "@ferrymq/commands";
import {
  type CryptoKey,
  decodeProtectedHeader,
  errors,
  type JWSHeaderParameters,
  type JWTPayload,
  type JWTVerifyOptions,
  jwtVerify,
} from "jose";
import type { Identity } from "../identity.ts";
import { LoginQueue } from "../login-queue.ts";
import { PUBLIC_KEY_ALGORITHMS, SECRET_ALGORITHMS } from "./algorithms.ts";
import { keyFinder } from "./jwt-keys.ts";
import type { SourceContext, SourceHooks } from "./login-source.ts";
import { MAX_WAITING_CALLS } from "./remote-calls.ts";
import type { JwtSettings } from "./settings.ts";
import { tokenOf } from "./token.ts";

/** Signatures are checked on Node's thread pool, where a long line of them would hold up the journal's syncs. */
const CHECKS_AT_ONCE = 16;
/** For a token that is not valid yet, because the issuer's clock is ahead. Its expiry gets no such grace. */
const CLOCK_SKEW_SECONDS = 30;
/** RFC 8693, 4.2: these hold names with spaces between. In any other claim, a space is part of a group's name. */
const SCOPE_CLAIMS = ["scope", "scp"];

const CLAIM_PROBLEMS: Readonly<Record<string, string>> = {
  iss: "is from another issuer",
  aud: "is for another audience",
  exp: "has no expiry",
  nbf: "is not valid yet",
};

/** Lets in whoever has a token that the issuer signed. */
export function jwtLogins(settings: JwtSettings, context: SourceContext): SourceHooks {
  const algorithms = settings.algorithms ?? (settings.secret === undefined ? PUBLIC_KEY_ALGORITHMS : SECRET_ALGORITHMS);
  const checks: JWTVerifyOptions = {
    issuer: settings.issuer,
    audience: [...settings.audience],
    algorithms: [...algorithms],
    requiredClaims: ["exp"],
    clockTolerance: CLOCK_SKEW_SECONDS,
  };
  const findKeys = keyFinder(settings, context);
  const queue = new LoginQueue(CHECKS_AT_ONCE, MAX_WAITING_CALLS);
  return {
    async authenticate(credentials, client) {
      const token = tokenOf(credentials, client);
      if (token === undefined) return undefined;
      const header = headerOf(token);
      if (!algorithms.includes(header.alg ?? "")) throw refusal("is signed with an algorithm that is not accepted");
      const keys = await findKeys(header);
      const currentDate = new Date(context.clock.now());
      const claims = await queue.add(client.address, () => verify(token, keys, { ...checks, currentDate }));
      return identityOf(claims, settings, context.clock.now());
    },
  };
}

function headerOf(token: string): JWSHeaderParameters {
  try {
    return decodeProtectedHeader(token);
  } catch {
    throw refusal("is malformed");
  }
}

async function verify(token: string, keys: (CryptoKey | Uint8Array)[], checks: JWTVerifyOptions): Promise<JWTPayload> {
  for (const key of keys) {
    try {
      return (await jwtVerify(token, key, checks)).payload;
    } catch (error) {
      if (error instanceof errors.JWSSignatureVerificationFailed) continue;
      if (error instanceof errors.JWTExpired) throw refusal("has expired");
      if (error instanceof errors.JWTClaimValidationFailed)
        throw refusal(CLAIM_PROBLEMS[error.claim] ?? "is malformed");
      throw error instanceof errors.JOSEError ? refusal("is malformed") : error;
    }
  }
  throw refusal("is not signed with one of the issuer's keys");
}

function identityOf(claims: JWTPayload, { userClaim, groupsClaim }: JwtSettings, now: number): Identity {
  const expiresAt = (claims.exp ?? 0) * 1000;
  if (expiresAt <= now) throw refusal("has expired");
  const name = claimAt(claims, userClaim);
  if (!isName(name)) throw refusal(`has no user name in its claim "${userClaim}"`);
  const held = claimAt(claims, groupsClaim);
  const groups = typeof held === "string" && SCOPE_CLAIMS.includes(groupsClaim) ? held.split(" ") : [held].flat();
  return { name: String(name), groups: groups.filter(isName).map(String), expiresAt };
}

function isName(value: unknown): boolean {
  return (typeof value === "string" && value !== "") || Number.isSafeInteger(value);
}

/** A claim's name may be a URL, with dots in it. Otherwise dots lead into objects, as in `realm_access.roles`. */
function claimAt(value: unknown, path: string): unknown {
  if (typeof value !== "object" || value === null) return undefined;
  const claims = value as Record<string, unknown>;
  if (Object.hasOwn(claims, path)) return claims[path];
  const outer = Object.keys(claims).find((key) => path.startsWith(`${key}.`));
  return outer === undefined ? undefined : claimAt(claims[outer], path.slice(outer.length + 1));
}

function refusal(problem: string): RefusalError {
  return new RefusalError("bad-credentials", `The token ${problem}`);
}
