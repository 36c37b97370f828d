import type { Connection } from "@ferrymq/admin/api";
import { Cable, Unplug } from "lucide-preact";
import type { VNode } from "preact";
import { change } from "../api/changes.ts";
import { useQuery } from "../api/use-query.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { Badge } from "../components/badge.tsx";
import { AdminButton } from "../components/button.tsx";
import { Clipped, Count, Time } from "../components/cells.tsx";
import { Choice } from "../components/choice.tsx";
import { openDialog } from "../components/dialog.tsx";
import { PageHeader } from "../components/layout.tsx";
import { type Columns, PagedList } from "../components/paged-list.tsx";
import { Empty } from "../components/states.tsx";
import { formatBytes, formatNumber, formatProtocol } from "../format.ts";
import { linkTo, place, setParams } from "../location.ts";

const COLUMNS: Columns<"listConnections"> = [
  {
    title: "Client",
    sort: "clientId",
    kind: "main",
    cell: ({ id, clientId, congested, heldBytes, rateLimited }) => (
      <>
        <Clipped text={clientId ?? id} />
        {congested && <Badge tone="warning">Not reading</Badge>}
        {rateLimited && <Badge tone="warning">Rate-limited</Badge>}
        {heldBytes > 0 && <Badge tone="warning">{formatBytes(heldBytes)} held</Badge>}
      </>
    ),
  },
  { title: "Protocol", sort: "protocol", cell: ({ protocol }) => formatProtocol(protocol) },
  { title: "User", sort: "user", secondary: true, cell: ({ user }) => <Clipped text={user} /> },
  { title: "Address", sort: "address", secondary: true, cell: ({ address }) => <Clipped text={address} mono /> },
  { title: "Since", sort: "connectedAt", secondary: true, cell: ({ connectedAt }) => <Time at={connectedAt} /> },
  {
    title: "Consumers",
    sort: "consumers",
    kind: "number",
    secondary: true,
    cell: ({ consumers }) => <Count of={consumers} />,
  },
  {
    title: "In flight",
    sort: "unsettled",
    kind: "number",
    secondary: true,
    cell: ({ unsettled }) => <Count of={unsettled} />,
  },
  { title: "Actions", kind: "controls", cell: (connection) => <Disconnect connection={connection} /> },
];

export function ConnectionsPage(): VNode {
  const { protocol, id } = place.value.params;
  const counts = useQuery("getStats", {}).data?.connectionsByProtocol ?? {};
  // The chosen protocol stays on offer when its last client has left.
  const protocols = Object.entries({ ...(protocol && { [protocol]: 0 }), ...counts }).sort();
  const choices = protocols.map(([value, count]) => ({
    value,
    title: `${formatProtocol(value)} ${formatNumber(count)}`,
  }));
  return (
    <>
      {id === undefined ? (
        <PageHeader title="Connections" about="The clients that are connected to this broker now." />
      ) : (
        <PageHeader title="Connection" about={id} back={{ title: "All connections", link: linkTo("connections") }} />
      )}
      <PagedList
        route="listConnections"
        filter={{ protocol, id }}
        noun="connections"
        columns={COLUMNS}
        keyOf={({ id }) => id}
        sorting={{ sort: "connectedAt", order: "desc" }}
        empty={
          <Empty icon={Cable} title={id === undefined ? "No client is connected" : "This connection has ended"}>
            The <a href={linkTo("broker")}>Broker</a> page lists the addresses to connect to.
          </Empty>
        }
      >
        {id === undefined && (
          <Choice
            label="Protocol"
            options={[{ value: undefined, title: "All" }, ...choices]}
            value={protocol}
            onChange={(next) => setParams({ protocol: next, offset: undefined })}
          />
        )}
      </PagedList>
    </>
  );
}

function Disconnect({ connection: { id, clientId = id, address } }: { connection: Connection }): VNode {
  const disconnect = async (): Promise<string> => {
    await change("closeConnection", { id });
    return `Disconnected ${clientId}`;
  };
  const dialog = (
    <ActionDialog title="Disconnect the client" verb="Disconnect" destroys run={disconnect}>
      <p>
        Close the connection of <strong>{clientId}</strong> from {address}? It may connect again.
      </p>
    </ActionDialog>
  );
  return <AdminButton icon={Unplug} look="quiet" label={`Disconnect ${clientId}`} onClick={() => openDialog(dialog)} />;
}
