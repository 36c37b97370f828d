/** Why the broker said no. Each adapter maps these to its protocol's errors. */
export type RefusalReason =
  | "bad-credentials"
  | "not-authorized"
  | "client-id-in-use"
  /** The same client id connected again. */
  | "taken-over"
  | "invalid-destination"
  | "invalid-selector"
  | "invalid-message"
  /** The command makes no sense now, such as a durable subscription on a queue. */
  | "invalid-command"
  /** No such temporary destination or subscription. */
  | "not-found"
  /** The subscription or destination has a consumer. */
  | "in-use"
  | "unknown-delivery"
  | "unknown-transaction"
  | "duplicate-transaction"
  /** The transaction could not be committed, and none of it took effect. */
  | "rolled-back"
  /** Memory, store or temporary space is full. */
  | "no-space"
  /** A limit on a size or a count. */
  | "limit-exceeded"
  | "slow-consumer"
  /** The broker is stopping, or too busy to take a login. */
  | "unavailable"
  /** A fault in the broker. */
  | "internal-error";

export interface Refusal {
  readonly reason: RefusalReason;
  /** One sentence for the person who runs the client. */
  readonly message: string;
  /** With `unavailable`: the source of logins that could not be asked. */
  readonly loginSource?: string;
}

export class RefusalError extends Error implements Refusal {
  override readonly name = "RefusalError";
  readonly reason: RefusalReason;
  readonly loginSource: string | undefined;

  constructor(reason: RefusalReason, message: string, loginSource?: string) {
    super(message);
    this.reason = reason;
    this.loginSource = loginSource;
  }
}

/** For the `default` of a switch over a union: a new member fails to compile until it is handled. */
export function unreachable(value: never): never {
  throw new Error(`Unhandled case: ${JSON.stringify(value)}`);
}
