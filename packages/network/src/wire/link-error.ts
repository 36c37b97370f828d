/** The peer broke the protocol. */
export class LinkError extends Error {
  override readonly name = "LinkError";
}
