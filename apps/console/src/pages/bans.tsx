import type { Ban } from "@ferrymq/admin/api";
import { Ban as BanIcon, Undo2 } from "lucide-preact";
import type { VNode } from "preact";
import { change } from "../api/changes.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { AdminButton } from "../components/button.tsx";
import { Clipped, Time } from "../components/cells.tsx";
import { openDialog } from "../components/dialog.tsx";
import { Field, textIn } from "../components/fields.tsx";
import { PageHeader } from "../components/layout.tsx";
import { type Columns, PagedList } from "../components/paged-list.tsx";
import { Empty } from "../components/states.tsx";

const KINDS: Record<Ban["kind"], string> = { clientId: "Client id", user: "User", address: "Address" };
const MINUTES = { "5 minutes": 5, "1 hour": 60, "1 day": 1440, "1 week": 10_080, "1 year": 525_600 };

const COLUMNS: Columns<"listBans"> = [
  { title: "Banned", sort: "value", kind: "main", cell: ({ value }) => <Clipped text={value} /> },
  { title: "Kind", sort: "kind", cell: ({ kind }) => KINDS[kind] },
  { title: "Until", sort: "until", secondary: true, cell: ({ until }) => <Time at={until} /> },
  { title: "Reason", secondary: true, cell: ({ reason }) => <Clipped text={reason} /> },
  { title: "Actions", kind: "controls", cell: (ban) => <Lift ban={ban} /> },
];

export function BansPage(): VNode {
  return (
    <>
      <PageHeader title="Bans" about="Client ids, users and addresses that may not connect for a time.">
        <AdminButton icon={BanIcon} look="primary" onClick={() => openDialog(<BanDialog />)}>
          Add a ban
        </AdminButton>
      </PageHeader>
      <PagedList
        route="listBans"
        noun="bans"
        columns={COLUMNS}
        keyOf={({ kind, value }) => `${kind} ${value}`}
        sorting={{ sort: "until", order: "asc" }}
        empty={
          <Empty icon={BanIcon} title="Nobody is banned">
            Add a ban here, or with <code>ferrymq ban client-id ID --for 1h</code>.
          </Empty>
        }
      />
    </>
  );
}

function BanDialog(): VNode {
  const ban = async (form: FormData): Promise<string> => {
    const { value } = await change("ban", {
      kind: textIn(form, "kind") as Ban["kind"],
      value: textIn(form, "value").trim(),
      durationMs: Number(textIn(form, "minutes")) * 60_000,
      reason: textIn(form, "reason") || undefined,
    });
    return `Banned ${value}`;
  };
  return (
    <ActionDialog title="Add a ban" verb="Ban" destroys run={ban}>
      <p>Its connections are closed now.</p>
      <Field title="Kind">
        <select name="kind">
          {Object.entries(KINDS).map(([kind, title]) => (
            <option key={kind} value={kind}>
              {title}
            </option>
          ))}
        </select>
      </Field>
      <Field title="Who">
        <input name="value" required autofocus autocomplete="off" spellcheck={false} />
      </Field>
      <Field title="How long">
        <select name="minutes">
          {Object.entries(MINUTES).map(([title, minutes]) => (
            <option key={title} value={minutes} selected={minutes === 60}>
              {title}
            </option>
          ))}
        </select>
      </Field>
      <Field title="Reason">
        <input name="reason" placeholder="For other operators" autocomplete="off" />
      </Field>
    </ActionDialog>
  );
}

function Lift({ ban: { kind, value } }: { ban: Ban }): VNode {
  const lift = async (): Promise<string> => {
    await change("unban", { kind, value });
    return `${value} may connect again`;
  };
  const dialog = (
    <ActionDialog title="Lift the ban" verb="Lift" run={lift}>
      <p>
        Let <strong>{value}</strong> connect again?
      </p>
    </ActionDialog>
  );
  return (
    <AdminButton icon={Undo2} look="quiet" label={`Lift the ban on ${value}`} onClick={() => openDialog(dialog)} />
  );
}
