import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Call } from "./operations/call.ts";
import { RESPONSE_HEADERS } from "./response-headers.ts";
import { CallerLeftError } from "./slices.ts";

export const CHUNK_CHARACTERS = 64 * 1024;

/** For an answer that may cover a million destinations: it is made only as fast as the caller reads it. */
export async function streamedResponse(
  { context, host }: Call,
  contentType: string,
  chunks: AsyncIterable<string>,
): Promise<Response> {
  const { incoming, outgoing } = context.env;
  if (incoming.method === "HEAD") return context.body(null, 200, { "content-type": contentType });
  outgoing.writeHead(200, { ...RESPONSE_HEADERS, "content-type": contentType });
  await pipeline(chunks, outgoing).catch((error) => {
    const hasLeft = error instanceof CallerLeftError || error.code === "ERR_STREAM_PREMATURE_CLOSE";
    if (!hasLeft) host.log.error({ err: error, path: context.req.path }, "An admin request failed");
  });
  return RESPONSE_ALREADY_SENT;
}
