import type { RefusalReason } from "@ferrymq/commands";
import { headerLines, VERSIONS, type Version } from "./syntax.ts";

/** Why a connection ends with ERROR. */
export interface Failure {
  readonly reason: RefusalReason | "protocol-error" | "timed-out";
  readonly message: string;
  /** The broker is well, but cannot ask this source of logins. */
  readonly loginSource?: string;
}

/** Some clients refuse a header line of over 1 KiB. The body has the whole text. */
const MAX_MESSAGE_HEADER_LENGTH = 300;

/**
 * All but the frame's end. `receiptId` is as it was on the wire, one character for each byte.
 * There is no `version` until one is agreed.
 */
export function errorFrame(failure: Failure, receiptId: string | undefined, version: Version | undefined): Buffer {
  const body = Buffer.from(failure.message.replaceAll("\0", "\uFFFD"));
  const headers = {
    message: failure.message.slice(0, MAX_MESSAGE_HEADER_LENGTH),
    reason: failure.reason,
    version: version === undefined ? VERSIONS.toReversed().join(",") : undefined,
    // With a bare `text/plain` and a length, stompit throws where no program can catch it, and never reconnects.
    "content-type": "text/plain;charset=utf-8",
    "content-length": body.length,
  };
  return Buffer.concat([
    Buffer.from(receiptId === undefined ? "ERROR\n" : `ERROR\nreceipt-id:${receiptId}\n`, "latin1"),
    Buffer.from(`${headerLines(Object.entries(headers), version ?? "1.0")}\n${body}`),
  ]);
}
