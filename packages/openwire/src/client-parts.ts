// What a bridge needs to be a client of an ActiveMQ.
export { toMessage } from "./inbound.ts";
export { greet, NotActiveMq } from "./link/greeting.ts";
export { brokerPathOf } from "./link/intake.ts";
export { describe, type LinkWire } from "./link/link-wire.ts";
export { RemoteClient } from "./link/remote-client.ts";
export { destinationsOf, toWireDestination } from "./names.ts";
export { toWireMessage } from "./outbound.ts";
export type { Wire, WireMessage } from "./wire/structures.ts";
