/** A connection to another broker could not be made or has ended. The fault is the peer's or the network's. */
export class LinkError extends Error {
  override readonly name = "LinkError";
}
