// A journal record is a command: a type byte, then a Protocol Buffers message behind its length.

import { transactionIdOf } from "@ferrymq/openwire/stored-form";
import { FormatError } from "../problems.ts";
import type { StoredName } from "../stored.ts";
import { Fields } from "./protobuf.ts";

export const CommandType = {
  trace: 0,
  addMessage: 1,
  removeMessage: 2,
  prepare: 3,
  commit: 4,
  rollback: 5,
  removeDestination: 6,
  subscription: 7,
  producerAudit: 8,
  acknowledgementMap: 9,
  updateMessage: 10,
  addJob: 11,
  rescheduleJob: 12,
  removeJob: 13,
  removeJobs: 14,
  destroyScheduler: 15,
  rewrittenFile: 16,
} as const;

interface AboutMessage {
  readonly transactionId: string | undefined;
  /** A destination's key, as the index spells it: the number of its type, a colon and its name. */
  readonly destination: string;
  readonly messageId: string;
}

export interface AddCommand extends AboutMessage {
  readonly kind: "add" | "update";
  readonly message: Buffer;
}

export interface RemoveCommand extends AboutMessage {
  readonly kind: "remove";
  readonly subscriptionKey: string | undefined;
}

export interface SubscriptionCommand {
  readonly kind: "subscription";
  readonly destination: string;
  readonly key: string;
  readonly isRetroactive: boolean;
  /** In OpenWire. Undefined if the subscription is deleted. */
  readonly info: Buffer | undefined;
}

export type Command =
  | AddCommand
  | RemoveCommand
  | SubscriptionCommand
  | { readonly kind: "prepare" | "commit" | "rollback"; readonly transactionId: string }
  | { readonly kind: "removeDestination"; readonly destination: string }
  /** Begins a file of acknowledgements and commits that were copied from an older one. */
  | { readonly kind: "rewrittenFile"; readonly source: number; readonly isVoidWhileSourceExists: boolean }
  | { readonly kind: "housekeeping" };

const TRANSACTION_ENDS = {
  [CommandType.prepare]: "prepare",
  [CommandType.commit]: "commit",
  [CommandType.rollback]: "rollback",
} as const;

export function decodeCommand(data: Buffer): Command {
  const type = data[0];
  const fields = Fields.framed(data, 1);
  switch (type) {
    case CommandType.addMessage:
      return readAdd("add", fields);
    case CommandType.updateMessage:
      return readAdd("update", fields.message(1));
    case CommandType.removeMessage:
      return {
        kind: "remove",
        transactionId: readTransactionIfAny(fields),
        destination: readDestination(fields.message(2)),
        messageId: fields.text(3),
        subscriptionKey: fields.optionalBytes(5)?.toString(),
      };
    case CommandType.prepare:
    case CommandType.commit:
    case CommandType.rollback:
      return { kind: TRANSACTION_ENDS[type], transactionId: readTransaction(fields.message(1)) };
    case CommandType.removeDestination:
      return { kind: "removeDestination", destination: readDestination(fields.message(1)) };
    case CommandType.subscription:
      return readSubscription(fields);
    case CommandType.rewrittenFile:
      return { kind: "rewrittenFile", source: fields.number(1), isVoidWhileSourceExists: fields.number(3, 1) !== 0 };
    case CommandType.trace:
    case CommandType.producerAudit:
    case CommandType.acknowledgementMap:
      return { kind: "housekeeping" };
    default:
      throw new FormatError(`a record has the unknown type ${type}`);
  }
}

export function readSubscription(fields: Fields): SubscriptionCommand {
  const info = fields.optionalBytes(4);
  return {
    kind: "subscription",
    destination: readDestination(fields.message(1)),
    key: fields.text(2),
    isRetroactive: fields.number(3) !== 0,
    // It is kept, and a slice would keep its whole block.
    info: info && Buffer.from(info),
  };
}

/** Undefined for a temporary destination, which does not outlive its broker. */
export function nameOf(destination: string): StoredName | undefined {
  const name = destination.slice(2);
  if (destination.startsWith("0:")) return { kind: "queue", name };
  return destination.startsWith("1:") ? { kind: "topic", name } : undefined;
}

function readAdd(kind: AddCommand["kind"], fields: Fields): AddCommand {
  return {
    kind,
    transactionId: readTransactionIfAny(fields),
    destination: readDestination(fields.message(2)),
    messageId: fields.text(3),
    message: fields.bytes(4),
  };
}

function readDestination(fields: Fields): string {
  return `${fields.number(1)}:${fields.text(2)}`;
}

function readTransactionIfAny(command: Fields): string | undefined {
  return command.optionalBytes(1) && readTransaction(command.message(1));
}

function readTransaction(info: Fields): string {
  if (info.optionalBytes(2) === undefined) {
    const local = info.message(1);
    return `local:${local.text(1)}:${local.number(1)}`;
  }
  const xid = info.message(2);
  const [branchQualifier, globalId] = [xid.bytes(2), xid.bytes(3)];
  return transactionIdOf({ kind: "xaTransactionId", formatId: xid.number(1) | 0, globalId, branchQualifier });
}
