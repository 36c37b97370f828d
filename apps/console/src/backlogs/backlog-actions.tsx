import { Pause, Play, Plus, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { change } from "../api/changes.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { AdminButton } from "../components/button.tsx";
import { DestinationFields, meaningIn } from "../components/destination-fields.tsx";
import { openDialog } from "../components/dialog.tsx";
import { attempt, type Outcome } from "../components/toasts.tsx";
import { type DestinationKind, kindOf, nameOf } from "../destinations.ts";
import { goTo, linkTo, linkToDestination, place } from "../location.ts";
import { ActionButton, PURGE, type Target } from "../messages/message-actions.tsx";
import type { Backlog } from "./backlog-figures.tsx";

export function PauseButton({ target, backlog: { paused } }: { target: Target; backlog: Backlog }): VNode {
  return (
    <AdminButton
      icon={paused ? Play : Pause}
      onClick={() => attempt(change("setPaused", { ...target, paused: !paused }))}
    >
      {paused ? "Resume" : "Pause"}
    </AdminButton>
  );
}

export function PurgeButton({ target, backlog: { label } }: { target: Target; backlog: Backlog }): VNode {
  return <ActionButton action={PURGE} chosen={{ selection: target, which: `in ${label}` }} />;
}

export function CreateButton({ kind }: { kind: DestinationKind }): VNode {
  const create = async (form: FormData): Promise<Outcome | string> => {
    const { stomp } = await meaningIn(form);
    const { destination, created } = await change("createDestination", { destination: stomp });
    goTo(linkToDestination(destination));
    return created ? `Created ${destination}` : { text: `${destination} exists already`, tone: "warning" };
  };
  const dialog = (
    <ActionDialog title="New destination" verb="Create" run={create}>
      <DestinationFields initial={{ kind, destination: "" }} />
    </ActionDialog>
  );
  return (
    <AdminButton icon={Plus} onClick={() => openDialog(dialog)}>
      New {kind}
    </AdminButton>
  );
}

export function DeleteDestinationButton({ destination, inRow }: { destination: string; inRow?: boolean }): VNode {
  const kind = kindOf(destination);
  const remove = async (): Promise<string> => {
    await change("deleteDestination", { destination });
    if (place.value.page === kind) goTo(linkTo(`${kind}s`));
    return `Deleted ${destination}`;
  };
  const dialog = (
    <ActionDialog title={`Delete the ${kind}`} verb="Delete" destroys run={remove}>
      <p>
        Delete <strong>{nameOf(destination)}</strong> with all its messages? This cannot be undone.
      </p>
    </ActionDialog>
  );
  const open = (): void => openDialog(dialog);
  if (inRow) return <AdminButton icon={Trash2} look="quiet" label={`Delete ${nameOf(destination)}`} onClick={open} />;
  return (
    <AdminButton icon={Trash2} onClick={open}>
      Delete {kind}
    </AdminButton>
  );
}
