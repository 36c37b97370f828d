import type { HaStatus, Status } from "@ferrymq/admin/api";
import { Crown, LifeBuoy } from "lucide-preact";
import type { VNode } from "preact";
import { change } from "../api/changes.ts";
import { call } from "../api/client.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { Badge } from "../components/badge.tsx";
import { AdminButton } from "../components/button.tsx";
import { Clipped, Count } from "../components/cells.tsx";
import { openDialog } from "../components/dialog.tsx";
import { download } from "../components/download.ts";
import { Checkbox } from "../components/fields.tsx";
import { Card, Facts, PageHeader } from "../components/layout.tsx";
import { type Column, Table } from "../components/table.tsx";
import { attempt } from "../components/toasts.tsx";
import { capitalise, formatDateTime } from "../format.ts";

export const UNKNOWN_ROLE = "unknown";

const MODES = new Map([
  ["single", "A single broker, with no standby"],
  ["shared-directory", "Master and standbys share a directory"],
  ["shared-database", "Master and standbys share a database"],
  ["pair", "Replicated between two brokers"],
  ["etcd", "Replicated, with the master chosen through etcd"],
]);

const PEER_COLUMNS: Column<HaStatus["peers"][number]>[] = [
  { title: "Peer", kind: "main", cell: ({ name }) => <Clipped text={name} /> },
  {
    title: "State",
    cell: ({ state }) => (
      <Badge tone={state === "in-step" || state === "master" ? "good" : "warning"}>{capitalise(state)}</Badge>
    ),
  },
  { title: "Batches behind", kind: "number", cell: ({ lag }) => lag !== undefined && <Count of={lag} /> },
];

const LISTENER_COLUMNS: Column<Status["listeners"][number]>[] = [
  { title: "Name", cell: ({ name }) => <Clipped text={name} /> },
  { title: "Address", kind: "main", cell: ({ url }) => <span class="wrapped mono">{url}</span> },
  { title: "Connections", kind: "number", secondary: true, cell: ({ connections }) => <Count of={connections} /> },
];

export function RoleBadge({ status: { ready, ha } }: { status: Status }): VNode {
  if (ha.role === UNKNOWN_ROLE) return <Badge tone="bad">No answer</Badge>;
  return <Badge tone={ready ? "good" : "warning"}>{capitalise(ha.role)}</Badge>;
}

export function BrokerPage({ status }: { status: Status }): VNode {
  const { brokerName, version, pid, startedAt, ha, listeners } = status;
  return (
    <>
      <PageHeader title="Broker" about="This process, its role, and where clients reach it.">
        {ha.mode === "pair" && ha.role === "standby" && (
          <AdminButton icon={Crown} onClick={() => openDialog(<PromoteDialog />)}>
            Promote to master
          </AdminButton>
        )}
        <AdminButton icon={LifeBuoy} onClick={() => attempt(saveSupportBundle())}>
          Support bundle
        </AdminButton>
      </PageHeader>
      <div class="pair">
        <Card title="High availability">
          <Facts
            of={{
              Role: <RoleBadge status={status} />,
              State: ha.detail ?? (status.ready ? "Serving clients" : undefined),
              Mode: MODES.get(ha.mode) ?? ha.mode,
              Epoch: ha.epoch,
            }}
          />
          {ha.peers.length > 0 && (
            <Table label="peers" columns={PEER_COLUMNS} items={ha.peers} keyOf={({ name }) => name} />
          )}
        </Card>
        <Card title="Process">
          <Facts of={{ Name: brokerName, Version: version, Started: formatDateTime(startedAt), "Process id": pid }} />
        </Card>
      </div>
      <Card
        title="Listeners"
        aside={!status.ready && <span class="muted">Only a master opens its messaging ports.</span>}
      >
        <Table label="listeners" columns={LISTENER_COLUMNS} items={listeners} keyOf={({ name }) => name} />
      </Card>
    </>
  );
}

async function saveSupportBundle(): Promise<void> {
  download("ferrymq-diagnostics.json", JSON.stringify(await call("getDiagnostics", {}), null, 2));
}

function PromoteDialog(): VNode {
  const promote = async (): Promise<string> => {
    const { role } = await change("promote", { otherIsStopped: true });
    return `This broker's role is now ${role}`;
  };
  return (
    <ActionDialog title="Promote to master" verb="Promote" destroys run={promote}>
      <p>If the other broker still runs, both will take messages, and those of one of them will later be set aside.</p>
      <Checkbox name="otherIsStopped" title="I have made sure that the other broker is stopped" required />
    </ActionDialog>
  );
}
