import type { User } from "@ferrymq/admin/api";
import { Pencil, Trash2, UserPlus, Users } from "lucide-preact";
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

const COLUMNS: Columns<"listUsers"> = [
  { title: "Name", sort: "name", kind: "main", cell: ({ name }) => <Clipped text={name} /> },
  { title: "Groups", cell: ({ groups }) => <Clipped text={groups.join(", ")} /> },
  { title: "Added", sort: "createdAt", secondary: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
  { title: "Actions", kind: "controls", cell: (user) => <Actions user={user} /> },
];

export function UsersPage(): VNode {
  return (
    <>
      <PageHeader title="Users" about="Kept in the store, beside those of the configuration and of other sources.">
        <AdminButton icon={UserPlus} look="primary" onClick={() => openDialog(<AddDialog />)}>
          Add a user
        </AdminButton>
      </PageHeader>
      <PagedList
        route="listUsers"
        noun="users"
        columns={COLUMNS}
        keyOf={({ name }) => name}
        sorting={{ sort: "name", order: "asc" }}
        empty={
          <Empty icon={Users} title="The store has no users">
            Add one here, or with <code>ferrymq users add NAME</code>.
          </Empty>
        }
      />
    </>
  );
}

function AddDialog(): VNode {
  const add = async (form: FormData): Promise<string> => {
    const name = textIn(form, "name").trim();
    await change("addUser", { name, password: textIn(form, "password"), groups: groupsIn(form) });
    return `Added ${name}`;
  };
  return (
    <ActionDialog title="Add a user" verb="Add" run={add}>
      <Field title="Name">
        <input name="name" required autofocus autocomplete="off" spellcheck={false} />
      </Field>
      <Field title="Password">
        <input name="password" type="password" required autocomplete="new-password" />
      </Field>
      <GroupsField groups={[]} />
    </ActionDialog>
  );
}

function Actions({ user: { name, groups } }: { user: User }): VNode {
  const save = async (form: FormData): Promise<string> => {
    // A group's name may hold a comma, so a list that was not touched is not read back from its text.
    const isUntouched = textIn(form, "groups") === groups.join(", ");
    const password = textIn(form, "password") || undefined;
    await change("changeUser", { name, password, groups: isUntouched ? [...groups] : groupsIn(form) });
    return `Changed ${name}`;
  };
  const remove = async (): Promise<string> => {
    await change("removeUser", { name });
    return `Removed ${name}`;
  };
  const changeDialog = (
    <ActionDialog title="Change the user" verb="Save" run={save}>
      <p>
        A new password closes the connections of <strong>{name}</strong>.
      </p>
      <Field title="New password">
        <input name="password" type="password" placeholder="Unchanged" autofocus autocomplete="new-password" />
      </Field>
      <GroupsField groups={groups} />
    </ActionDialog>
  );
  const removeDialog = (
    <ActionDialog title="Remove the user" verb="Remove" destroys run={remove}>
      <p>
        Remove <strong>{name}</strong>, and close its connections? Its sessions and durable subscriptions stay, as
        orphans.
      </p>
    </ActionDialog>
  );
  return (
    <>
      <AdminButton icon={Pencil} look="quiet" label={`Change ${name}`} onClick={() => openDialog(changeDialog)} />
      <AdminButton icon={Trash2} look="quiet" label={`Remove ${name}`} onClick={() => openDialog(removeDialog)} />
    </>
  );
}

function GroupsField({ groups }: { groups: readonly string[] }): VNode {
  return (
    <Field title="Groups">
      <input name="groups" defaultValue={groups.join(", ")} placeholder="devices, eu" autocomplete="off" />
    </Field>
  );
}

function groupsIn(form: FormData): string[] {
  return textIn(form, "groups")
    .split(",")
    .flatMap((group) => group.trim() || []);
}
