import type { Input, Job } from "@ferrymq/admin/api";
import { CornerUpRight, RotateCcw, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { runJob } from "../api/changes.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { AdminButton } from "../components/button.tsx";
import { DestinationFields, meaningIn } from "../components/destination-fields.tsx";
import { openDialog } from "../components/dialog.tsx";
import { formatCount } from "../format.ts";

/** A queue or a subscription. */
export type Target = Pick<Input<"purge">, "queue" | "subscription">;

export interface Chosen {
  readonly selection: Input<"deleteMessages">;
  /** In words that fit "Delete …?". */
  readonly words: string;
}

export function outcomeOf({ state, count }: Job, pastTense: string): string {
  return `${pastTense} ${formatCount(count, "message")}${state === "cancelled" ? ", then stopped" : ""}`;
}

export function MoveButton({ selection, words, label = "Move" }: Chosen & { label?: string }): VNode {
  const dialog = (
    <ActionDialog
      title="Move messages"
      verb="Move"
      run={async (form, onProgress) => {
        const job = await runJob("moveMessages", { ...selection, to: (await meaningIn(form)).stomp }, onProgress);
        return outcomeOf(job, "Moved");
      }}
    >
      <p>
        Move <strong>{words}</strong> to:
      </p>
      <DestinationFields />
      <p class="muted">A queue is made if it is new. A topic keeps messages only for the subscriptions that it has.</p>
    </ActionDialog>
  );
  return (
    <AdminButton icon={CornerUpRight} onClick={() => openDialog(dialog)}>
      {label}
    </AdminButton>
  );
}

export function DeleteButton({ selection, words }: Chosen): VNode {
  const dialog = (
    <ActionDialog
      title="Delete messages"
      verb="Delete"
      destroys
      run={async (_form, onProgress) => outcomeOf(await runJob("deleteMessages", selection, onProgress), "Deleted")}
    >
      <p>
        Delete <strong>{words}</strong>? This cannot be undone.
      </p>
    </ActionDialog>
  );
  return (
    <AdminButton icon={Trash2} onClick={() => openDialog(dialog)}>
      Delete
    </AdminButton>
  );
}

export function ReplayButton({ selection, words }: Chosen): VNode {
  const dialog = (
    <ActionDialog
      title="Replay dead letters"
      verb="Replay"
      run={async (_form, onProgress) => outcomeOf(await runJob("replayMessages", selection, onProgress), "Replayed")}
    >
      <p>
        Replay <strong>{words}</strong>? Each goes back to where it came from, with no failures and no expiry.
      </p>
      <p class="muted">One whose subscription or temporary queue is gone stays here; it can still be moved.</p>
    </ActionDialog>
  );
  return (
    <AdminButton icon={RotateCcw} onClick={() => openDialog(dialog)}>
      Replay
    </AdminButton>
  );
}
