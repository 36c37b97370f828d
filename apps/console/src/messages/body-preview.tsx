import type { MessageBody } from "@ferrymq/admin/api";
import type { VNode } from "preact";
import { bytesOf, hexOf } from "./body-formats.ts";

/** As much of a body as a list asks for. */
export const PREVIEW_BYTES = 256;

/** The start of a body, on one line, as the button that opens its message. */
export function BodyPreview({ body, onOpen }: { body?: MessageBody; onOpen: () => void }): VNode {
  return (
    <button type="button" class="preview clipped mono" onClick={onOpen}>
      {(body && previewOf(body)) || <span class="faint">{body ? "(blank)" : "(open to see)"}</span>}
    </button>
  );
}

function previewOf(body: MessageBody): string {
  if (body.encoding === "utf8") return body.data.slice(0, PREVIEW_BYTES).trim();
  return hexOf(bytesOf(body).subarray(0, PREVIEW_BYTES / 4));
}
