import type { ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { PIECE_BYTES } from "./send-queue.ts";

/** Like `response.end(body)`, which over TLS would hold an encrypted copy of the whole body for a slow reader. */
export function endInPieces(response: ServerResponse, body: Buffer): void {
  if (body.length <= PIECE_BYTES) response.end(body);
  else Readable.from(piecesOf(body)).pipe(response);
}

function* piecesOf(body: Buffer): Generator<Buffer> {
  for (let start = 0; start < body.length; start += PIECE_BYTES) yield body.subarray(start, start + PIECE_BYTES);
}
