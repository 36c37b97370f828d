import { PortClaims } from "../apps/bench/src/port-claims.ts";
import { cleanUpLater } from "./cleanup.ts";

/** A free port that stays ours until the test file ends, even while nothing listens on it. */
export function reservePort(): Promise<number> {
  const claims = new PortClaims();
  cleanUpLater(() => claims.release());
  return claims.claim();
}
