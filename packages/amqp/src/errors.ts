import { type Refusal, RefusalError, type RefusalReason } from "@ferrymq/commands";

/** The error conditions of AMQP 1.0 §2.8.15 to §2.8.18 and §4.5.8 that the broker raises. */
export type Condition =
  | "amqp:internal-error"
  | "amqp:not-found"
  | "amqp:unauthorized-access"
  | "amqp:decode-error"
  | "amqp:resource-limit-exceeded"
  | "amqp:not-allowed"
  | "amqp:invalid-field"
  | "amqp:not-implemented"
  | "amqp:resource-locked"
  | "amqp:illegal-state"
  | "amqp:frame-size-too-small"
  | "amqp:connection:forced"
  | "amqp:connection:framing-error"
  | "amqp:session:handle-in-use"
  | "amqp:session:unattached-handle"
  | "amqp:link:transfer-limit-exceeded"
  | "amqp:link:message-size-exceeded"
  | "amqp:transaction:unknown-id"
  | "amqp:transaction:rollback";

/** What a peer is told. Whoever catches it decides whether it ends a delivery, a link or the connection. */
export class AmqpError extends Error {
  override readonly name = "AmqpError";
  readonly condition: Condition;
  /** The field at fault, for the error's `info` map. */
  readonly invalidField: string | undefined;

  constructor(condition: Condition, description: string, invalidField?: string) {
    super(description);
    this.condition = condition;
    this.invalidField = invalidField;
  }
}

export function decodeError(description: string): AmqpError {
  return new AmqpError("amqp:decode-error", description);
}

const CONDITIONS: Record<RefusalReason, Condition> = {
  "bad-credentials": "amqp:unauthorized-access",
  "not-authorized": "amqp:unauthorized-access",
  "client-id-in-use": "amqp:invalid-field",
  "taken-over": "amqp:resource-locked",
  "invalid-destination": "amqp:invalid-field",
  "invalid-selector": "amqp:invalid-field",
  "invalid-message": "amqp:invalid-field",
  "invalid-command": "amqp:not-allowed",
  "not-found": "amqp:not-found",
  "in-use": "amqp:resource-locked",
  "unknown-delivery": "amqp:illegal-state",
  "unknown-transaction": "amqp:transaction:unknown-id",
  "duplicate-transaction": "amqp:illegal-state",
  "rolled-back": "amqp:transaction:rollback",
  "no-space": "amqp:resource-limit-exceeded",
  "limit-exceeded": "amqp:resource-limit-exceeded",
  "slow-consumer": "amqp:resource-limit-exceeded",
  unavailable: "amqp:connection:forced",
  "internal-error": "amqp:internal-error",
};

export function errorFor({ reason, message }: Refusal): AmqpError {
  // Qpid JMS raises InvalidClientIDException only if the info names this field.
  return new AmqpError(CONDITIONS[reason], message, reason === "client-id-in-use" ? "container-id" : undefined);
}

/** The AMQP error for a caught fault of the peer's. Any other error is thrown again. */
export function peerError(caught: unknown): AmqpError {
  if (caught instanceof AmqpError) return caught;
  if (caught instanceof RefusalError) return errorFor(caught);
  throw caught;
}
