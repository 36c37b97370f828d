import type { Peer } from "@ferrymq/commands";
import type { PiecedBody } from "./xstream-writer.ts";

export type Header = readonly [name: string, value: string];

/** One HTTP request and its response. */
export interface Exchange {
  readonly peer: Peer;
  readonly method: string;
  /** Resolves once the response is over, or the client has left. */
  readonly closed: Promise<void>;
  /** By its name in lower case. */
  header(name: string): string | undefined;
  /** Resolves with undefined if the body is larger. */
  readBody(maxBytes: number): Promise<Buffer | undefined>;
  /** Resolves with whether the kernel has taken all of it. */
  respond(response: { status: number; headers: readonly Header[]; body: Buffer | PiecedBody }): Promise<boolean>;
}

/** The client takes any status but 200 as the end of its connection. */
export class RequestError extends Error {
  override readonly name = "RequestError";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}
