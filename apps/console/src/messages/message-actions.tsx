import type { Input, Job, Output } from "@ferrymq/admin/api";
import { CornerUpRight, Eraser, type LucideIcon, RotateCcw, Trash2 } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { runJob } from "../api/changes.ts";
import { call } from "../api/client.ts";
import { type Loaded, ONCE, useLoaded } from "../api/use-query.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { AdminButton } from "../components/button.tsx";
import { DestinationFields, meaningIn } from "../components/destination-fields.tsx";
import { openDialog } from "../components/dialog.tsx";
import { Pending } from "../components/states.tsx";
import { type Outcome, withWarning } from "../components/toasts.tsx";
import { formatCount } from "../format.ts";

/** A queue or a subscription. */
export type Target = Pick<Input<"purge">, "queue" | "subscription">;

type Selection = Input<"deleteMessages">;

export interface Chosen {
  /** With no `sequences`, the broker counts the matches before the operator may confirm. */
  readonly selection: Selection;
  /** Follows "3 messages" in the question. */
  readonly which: string;
  readonly onDone?: () => void;
}

interface Action {
  readonly verb: string;
  readonly pastTense: string;
  readonly icon: LucideIcon;
  readonly destroys?: boolean;
  readonly details: ComponentChildren;
  run(selection: Selection, form: FormData, onProgress: (job: Job) => void): Promise<Job>;
}

export const PURGE: Action = {
  verb: "Purge",
  pastTense: "Purged",
  icon: Eraser,
  destroys: true,
  details: <p>This cannot be undone.</p>,
  run: (selection, _form, onProgress) => runJob("purge", selection, onProgress),
};

export const DELETE: Action = {
  verb: "Delete",
  pastTense: "Deleted",
  icon: Trash2,
  destroys: true,
  details: <p>This cannot be undone.</p>,
  run: (selection, _form, onProgress) => runJob("deleteMessages", selection, onProgress),
};

export const MOVE: Action = {
  verb: "Move",
  pastTense: "Moved",
  icon: CornerUpRight,
  details: (
    <>
      <DestinationFields />
      <p class="muted">A queue is made if it is new. A topic must have a subscriber.</p>
    </>
  ),
  run: async (selection, form, onProgress) =>
    runJob("moveMessages", { ...selection, to: (await meaningIn(form)).stomp }, onProgress),
};

export const REPLAY: Action = {
  verb: "Replay",
  pastTense: "Replayed",
  icon: RotateCcw,
  details: (
    <p class="muted">
      Each dead letter goes back to where it came from, with no failures and no expiry. One whose subscription or
      temporary queue is gone stays here; it can still be moved.
    </p>
  ),
  run: (selection, _form, onProgress) => runJob("replayMessages", selection, onProgress),
};

interface ActionButtonProps {
  readonly action: Action;
  readonly chosen: Chosen;
  /** Follows the verb on the button. */
  readonly scope?: string;
}

export function ActionButton({ action, chosen, scope }: ActionButtonProps): VNode {
  return (
    <AdminButton
      icon={action.icon}
      disabled={chosen.selection.sequences?.length === 0}
      onClick={() => openDialog(<Question action={action} chosen={chosen} />)}
    >
      {scope === undefined ? action.verb : `${action.verb} ${scope}`}
    </AdminButton>
  );
}

function Question({ action, chosen: { selection, which, onDone } }: ActionButtonProps): VNode {
  const counted = useCount(selection);
  const { count = 0, held = 0, upTo } = counted.data ?? {};
  const run = async (form: FormData, onProgress: (job: Job) => void): Promise<Outcome> => {
    const job = await action.run({ ...selection, upTo }, form, onProgress);
    onDone?.();
    const text = `${action.pastTense} ${formatCount(job.count, "message")}`;
    return withWarning(text, job.state === "cancelled" ? "Then it was stopped" : job.warning);
  };
  const { verb, destroys, details } = action;
  return (
    <ActionDialog title={`${verb} messages`} verb={verb} destroys={destroys} disabled={count === 0} run={run}>
      {counted.data === undefined ? (
        <Pending of={counted}>Counting…</Pending>
      ) : (
        <p>
          {verb} <strong>{formatCount(count, "message")}</strong> {which}?
        </p>
      )}
      {held > 0 && <p class="muted">Consumers hold {formatCount(held, "other")}, which will stay.</p>}
      {details}
    </ActionDialog>
  );
}

function useCount(selection: Selection): Loaded<Partial<Output<"countMessages">>> {
  const { sequences } = selection;
  const load = async (abort: AbortSignal): Promise<Partial<Output<"countMessages">>> =>
    sequences === undefined ? call("countMessages", selection, abort) : { count: sequences.length };
  return useLoaded(selection, load, ONCE);
}
