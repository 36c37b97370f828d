import { randomUUID } from "node:crypto";
import { type Exchange, type Header, RequestError } from "./exchange.ts";

const COOKIE = "ferrymq-tunnel";

/**
 * Keeps others out of one direction of a tunnel. Its `clientID` is no secret: it can be worked out from the id of any
 * message that the same program has sent. The client keeps its cookies apart for each direction.
 */
export class Claim {
  readonly #cookie = `${COOKIE}=${randomUUID()}`;
  readonly #fingerprint: string | undefined;
  #address: string | undefined;
  #returnsCookie = false;

  /** The certificate with which the tunnel was opened, and so logs in. */
  constructor(fingerprint: string | undefined) {
    this.#fingerprint = fingerprint;
  }

  /** Returns the headers for the response. A client that keeps no cookies is known by its address instead. */
  admit(exchange: Exchange): Header[] {
    const { address, certificate } = exchange.peer;
    if (certificate?.fingerprint256 === this.#fingerprint) {
      if (this.#address === undefined) {
        this.#address = address;
        return [["Set-Cookie", this.#cookie]];
      }
      const hasCookie = exchange.header("cookie")?.includes(this.#cookie) === true;
      this.#returnsCookie ||= hasCookie;
      if (hasCookie || (!this.#returnsCookie && address === this.#address)) return [];
    }
    throw new RequestError(403, "This clientID belongs to another client");
  }
}
