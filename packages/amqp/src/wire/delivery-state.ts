import message from "rhea/lib/message.js";
import types, { type Typed } from "rhea/lib/types.js";
import { type AmqpError, decodeError } from "../errors.ts";
import { Descriptor } from "./codes.ts";
import { type Cursor, mandatory } from "./cursor.ts";
import { described, symbolMap } from "./typed.ts";

/** AMQP 1.0 §3.4. */
export type Outcome =
  | { readonly kind: "accepted" | "released" }
  | { readonly kind: "rejected"; readonly cause: string | undefined }
  | { readonly kind: "modified"; readonly deliveryFailed: boolean; readonly undeliverableHere: boolean };

export interface DeliveryState {
  readonly outcome: Outcome | undefined;
  readonly transactionId: string | undefined;
}

export const ACCEPTED: Outcome = { kind: "accepted" };
const RELEASED: Outcome = { kind: "released" };
export const FAILED: Outcome = { kind: "modified", deliveryFailed: true, undeliverableHere: false };

const NO_STATE: DeliveryState = { outcome: undefined, transactionId: undefined };

/** Short enough for an error to fit in the smallest frame that a peer may ask for. */
const MAX_DESCRIPTION_BYTES = 300;
const MAX_CAUSE_LENGTH = 1024;

export function readDeliveryState(fields: Cursor): DeliveryState {
  const descriptor = fields.descriptor();
  if (descriptor === undefined) return NO_STATE;
  const state = fields.list();
  if (descriptor !== Descriptor.transactionalState) {
    return { outcome: outcomeOf(descriptor, state), transactionId: undefined };
  }
  const transactionId = readTransactionId(state);
  return { outcome: readOutcome(state), transactionId };
}

export function readOutcome(fields: Cursor): Outcome | undefined {
  const descriptor = fields.descriptor();
  return descriptor === undefined ? undefined : outcomeOf(descriptor, fields.list());
}

export function readTransactionId(fields: Cursor): string {
  return mandatory(fields.binary(), "txn-id").toString("latin1");
}

function outcomeOf(descriptor: number, fields: Cursor): Outcome | undefined {
  switch (descriptor) {
    case Descriptor.accepted:
      return ACCEPTED;
    case Descriptor.released:
      return RELEASED;
    case Descriptor.rejected:
      return { kind: "rejected", cause: readCause(fields) };
    case Descriptor.modified:
      return {
        kind: "modified",
        deliveryFailed: fields.boolean() ?? false,
        undeliverableHere: fields.boolean() ?? false,
      };
    case Descriptor.received:
      return undefined;
    default:
      throw decodeError("A delivery has a state that is not known");
  }
}

function readCause(fields: Cursor): string | undefined {
  if (fields.descriptor() === undefined) return undefined;
  const error = fields.list();
  const conditionAndDescription = [error.text(), error.text()];
  return conditionAndDescription.filter(Boolean).join(": ").slice(0, MAX_CAUSE_LENGTH);
}

export function typedOutcome(outcome: Outcome): Typed {
  if (outcome.kind !== "modified") return message[outcome.kind]({}).described();
  return message
    .modified({ delivery_failed: outcome.deliveryFailed, undeliverable_here: outcome.undeliverableHere })
    .described();
}

/** §2.8.14. rhea would give the `info` map strings for keys, where symbols are due. */
export function typedError({ condition, message, invalidField }: AmqpError): Typed {
  const description = Buffer.from(message).toString("utf8", 0, MAX_DESCRIPTION_BYTES);
  const fields = [types.wrap_symbol(condition), types.wrap_string(description)];
  if (invalidField !== undefined) fields.push(symbolMap([["invalid-field", types.wrap_symbol(invalidField)]]));
  return described(Descriptor.error, types.wrap_list(fields));
}

export function rejected(error: AmqpError): Typed {
  return described(Descriptor.rejected, types.wrap_list([typedError(error)]));
}

/** §4.5.5. */
export function declared(transactionId: string): Typed {
  return described(Descriptor.declared, types.wrap_list([typedTransactionId(transactionId)]));
}

/** §4.5.6. */
export function transactional(transactionId: string, outcome: Typed): Typed {
  return described(Descriptor.transactionalState, types.wrap_list([typedTransactionId(transactionId), outcome]));
}

function typedTransactionId(transactionId: string): Typed {
  return types.wrap_binary(Buffer.from(transactionId, "latin1"));
}
