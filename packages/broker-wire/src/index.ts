export { isProof, newNonce, prove } from "./challenge.ts";
export { FrameSplitter, type Framing } from "./frame-splitter.ts";
export { LinkError } from "./link-error.ts";
