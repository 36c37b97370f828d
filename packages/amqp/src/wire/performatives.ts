import { decodeError } from "../errors.ts";
import { Code, Descriptor, MAX_UINT } from "./codes.ts";
import { type Cursor, mandatory } from "./cursor.ts";
import { type DeliveryState, readDeliveryState } from "./delivery-state.ts";
import { readSource, readTarget, type Source, type Target } from "./terminus.ts";

// The performatives of AMQP 1.0 §2.7, with the fields that a broker acts on.

/** §2.8.1: on the wire, a receiver is `true`. */
export type Role = "sender" | "receiver";

/** §2.8.2. */
export const SenderSettleMode = { unsettled: 0, settled: 1, mixed: 2 } as const;
/** §2.8.3. */
export const ReceiverSettleMode = { first: 0, second: 1 } as const;

export interface Open {
  readonly kind: "open";
  readonly containerId: string;
  readonly maxFrameSize: number;
  readonly idleTimeoutMs: number;
}

export interface Begin {
  readonly kind: "begin";
  readonly remoteChannel: number | undefined;
  readonly nextOutgoingId: number;
  readonly incomingWindow: number;
  readonly handleMax: number;
}

export interface Attach {
  readonly kind: "attach";
  readonly name: string;
  readonly handle: number;
  readonly role: Role;
  readonly senderSettleMode: number;
  readonly receiverSettleMode: number;
  readonly source: Source | undefined;
  readonly target: Target | undefined;
  readonly initialDeliveryCount: number;
  readonly maxMessageSize: number;
  readonly desiredCapabilities: readonly string[];
}

export interface Flow {
  readonly kind: "flow";
  readonly nextIncomingId: number | undefined;
  readonly incomingWindow: number;
  readonly handle: number | undefined;
  readonly deliveryCount: number | undefined;
  readonly linkCredit: number | undefined;
  readonly drain: boolean;
  readonly echo: boolean;
  /** It asks for transactional acquisition (§4.4.3). */
  readonly transactional: boolean;
}

export interface Transfer {
  readonly kind: "transfer";
  readonly handle: number;
  readonly deliveryId: number | undefined;
  readonly messageFormat: number;
  readonly settled: boolean;
  readonly more: boolean;
  readonly transactionId: string | undefined;
  readonly aborted: boolean;
  readonly payload: Buffer;
}

export interface Disposition {
  readonly kind: "disposition";
  readonly role: Role;
  readonly first: number;
  readonly last: number;
  readonly settled: boolean;
  readonly state: DeliveryState;
}

export interface Detach {
  readonly kind: "detach";
  readonly handle: number;
  readonly closed: boolean;
}

export type LinkPerformative = Attach | Flow | Transfer | Disposition | Detach;
export type Performative = Open | Begin | LinkPerformative | { readonly kind: "end" } | { readonly kind: "close" };

export function readPerformative(body: Cursor): Performative {
  const descriptor = body.descriptor();
  const fields = body.list();
  switch (descriptor) {
    case Descriptor.transfer:
      return readTransfer(fields, body.bytes.subarray(body.offset, body.end));
    case Descriptor.disposition:
      return readDisposition(fields);
    case Descriptor.flow:
      return readFlow(fields);
    case Descriptor.open:
      return readOpen(fields);
    case Descriptor.begin:
      return readBegin(fields);
    case Descriptor.attach:
      return readAttach(fields);
    case Descriptor.detach:
      return { kind: "detach", handle: mandatory(fields.uint(), "handle"), closed: fields.boolean() ?? false };
    case Descriptor.end:
      return { kind: "end" };
    case Descriptor.close:
      return { kind: "close" };
    default:
      throw decodeError("A frame holds no known performative");
  }
}

function readOpen(fields: Cursor): Open {
  const containerId = fields.text() ?? "";
  fields.skip(); // hostname
  const maxFrameSize = fields.uint() ?? MAX_UINT;
  fields.skip(); // channel-max: the broker answers on the channel that the peer chose
  return { kind: "open", containerId, maxFrameSize, idleTimeoutMs: fields.uint() ?? 0 };
}

function readBegin(fields: Cursor): Begin {
  const remoteChannel = fields.uint();
  const nextOutgoingId = mandatory(fields.uint(), "next-outgoing-id");
  const incomingWindow = mandatory(fields.uint(), "incoming-window");
  fields.skip(); // outgoing-window
  return { kind: "begin", remoteChannel, nextOutgoingId, incomingWindow, handleMax: fields.uint() ?? MAX_UINT };
}

function readAttach(fields: Cursor): Attach {
  const link = {
    name: mandatory(fields.text(), "name"),
    handle: mandatory(fields.uint(), "handle"),
    role: readRole(fields),
    senderSettleMode: fields.uint() ?? SenderSettleMode.mixed,
    receiverSettleMode: fields.uint() ?? ReceiverSettleMode.first,
    source: readSource(fields),
    target: readTarget(fields),
  };
  if (link.senderSettleMode > SenderSettleMode.mixed || link.receiverSettleMode > ReceiverSettleMode.second) {
    throw decodeError("A link has a settlement mode that is not known");
  }
  fields.skip(2); // unsettled, incomplete-unsettled
  const initialDeliveryCount = fields.uint() ?? 0;
  const maxMessageSize = fields.ulong() || Infinity;
  fields.skip(); // offered-capabilities
  return { kind: "attach", ...link, initialDeliveryCount, maxMessageSize, desiredCapabilities: fields.symbols() };
}

function readFlow(fields: Cursor): Flow {
  const nextIncomingId = fields.uint();
  const incomingWindow = mandatory(fields.uint(), "incoming-window");
  fields.skip(2); // next-outgoing-id, outgoing-window
  const handle = fields.uint();
  const deliveryCount = fields.uint();
  const linkCredit = fields.uint();
  fields.skip(); // available
  const drain = fields.boolean() ?? false;
  const echo = fields.boolean() ?? false;
  const transactional = namesTransaction(fields.map());
  return {
    kind: "flow",
    nextIncomingId,
    incomingWindow,
    handle,
    deliveryCount,
    linkCredit,
    drain,
    echo,
    transactional,
  };
}

function namesTransaction(properties: Cursor): boolean {
  for (; !properties.done; properties.skip()) {
    if (properties.textStartingWith("txn-id") === "txn-id") return properties.peek() !== Code.null;
  }
  return false;
}

function readTransfer(fields: Cursor, payload: Buffer): Transfer {
  const handle = mandatory(fields.uint(), "handle");
  const deliveryId = fields.uint();
  fields.skip(); // delivery-tag
  const messageFormat = fields.uint() ?? 0;
  const settled = fields.boolean() ?? false;
  const more = fields.boolean() ?? false;
  fields.skip(); // rcv-settle-mode
  const { transactionId } = readDeliveryState(fields);
  fields.skip(); // resume
  const aborted = fields.boolean() ?? false;
  return { kind: "transfer", handle, deliveryId, messageFormat, settled, more, transactionId, aborted, payload };
}

function readDisposition(fields: Cursor): Disposition {
  const role = readRole(fields);
  const first = mandatory(fields.uint(), "first");
  const last = fields.uint() ?? first;
  const settled = fields.boolean() ?? false;
  return { kind: "disposition", role, first, last, settled, state: readDeliveryState(fields) };
}

function readRole(fields: Cursor): Role {
  return mandatory(fields.boolean(), "role") ? "receiver" : "sender";
}
