import type { Attachment, Position } from "./attachment.ts";
import type { Lane } from "./lane.ts";

/** Where a backlog's filtered receivers have got to. Receivers that take everything need no position, and cost nothing. */
export class Positions {
  readonly attachments = new Set<Attachment>();

  of(attachment: Attachment, lane: Lane): Position {
    attachment.positions ??= new Map();
    let position = attachment.positions.get(lane);
    if (position === undefined) {
      position = { passed: 0, scanned: 0, isScanning: false };
      attachment.positions.set(lane, position);
      this.attachments.add(attachment);
    }
    return position;
  }

  /** The message with this sequence is in the window, or on disk, behind where some receivers have got to. */
  rewind(lane: Lane, sequence: number, where: "window" | "disk"): void {
    for (const attachment of this.attachments) {
      const position = this.of(attachment, lane);
      position.passed = Math.min(position.passed, sequence - 1);
      if (where === "disk") position.scanned = Math.min(position.scanned, sequence - 1);
    }
  }

  /** It may now want what it turned down. */
  forget(attachment: Attachment): void {
    attachment.positions = undefined;
    this.attachments.delete(attachment);
  }

  forgetAll(): void {
    for (const attachment of this.attachments) this.forget(attachment);
  }
}
