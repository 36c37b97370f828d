import type { Refusal, RefusalReason } from "@ferrymq/commands";
import type { Throwable } from "./wire/schema.ts";

const MAX_MESSAGE_LENGTH = 2000;

/** The client builds the class that is named. See `forJakarta`. */
const CLASS_NAMES: Record<RefusalReason, string> = {
  // The client turns this into a JMSSecurityException, and a failover client stops trying.
  "bad-credentials": "java.lang.SecurityException",
  "not-authorized": "java.lang.SecurityException",
  "client-id-in-use": "javax.jms.InvalidClientIDException",
  "taken-over": "javax.jms.JMSException",
  "invalid-destination": "javax.jms.InvalidDestinationException",
  "invalid-selector": "javax.jms.InvalidSelectorException",
  "invalid-message": "javax.jms.MessageFormatException",
  "invalid-command": "javax.jms.IllegalStateException",
  "not-found": "javax.jms.InvalidDestinationException",
  "in-use": "javax.jms.JMSException",
  "unknown-delivery": "javax.jms.JMSException",
  "unknown-transaction": "javax.jms.TransactionRolledBackException",
  "duplicate-transaction": "javax.jms.TransactionInProgressException",
  "rolled-back": "javax.jms.TransactionRolledBackException",
  "no-space": "javax.jms.ResourceAllocationException",
  "limit-exceeded": "javax.jms.ResourceAllocationException",
  "slow-consumer": "javax.jms.JMSException",
  unavailable: "javax.jms.JMSException",
  "internal-error": "javax.jms.JMSException",
};

const XA_RBROLLBACK = 100;
const XAER_RMERR = -3;
const XAER_NOTA = -4;
const XAER_PROTO = -6;
const XAER_RMFAIL = -7;
const XAER_DUPID = -8;

const XA_CODES: Partial<Record<RefusalReason, number>> = {
  "rolled-back": XA_RBROLLBACK,
  "unknown-transaction": XAER_NOTA,
  "invalid-command": XAER_PROTO,
  "duplicate-transaction": XAER_DUPID,
  unavailable: XAER_RMFAIL,
};

export function jmsException({ reason, message }: Refusal): Throwable {
  return { className: CLASS_NAMES[reason], message: message.slice(0, MAX_MESSAGE_LENGTH) };
}

/** A client that is built on `jakarta.jms` has no `javax.jms` classes, and before 5.18.4 and 6.1 translates no names. */
export function forJakarta({ className, message }: Throwable): Throwable {
  return { className: className?.replace(/^javax\.jms\./, "jakarta.jms.") ?? null, message };
}

/** As Java's `Throwable.toString`, which is what ActiveMQ puts on a dead letter. */
export function describeThrowable({ className, message }: Throwable): string {
  return [className, message].filter((part) => part !== null).join(": ");
}

/** Only a class name and a message travel, so the client looks for the error code at the end of the message. */
export function xaException({ reason, message }: Refusal): Throwable {
  return {
    className: "javax.transaction.xa.XAException",
    message: `${message.slice(0, MAX_MESSAGE_LENGTH)} xaErrorCode:${XA_CODES[reason] ?? XAER_RMERR}`,
  };
}
