import type { NetworkBroker, NetworkLink, NetworkMap } from "@ferrymq/admin/api";
import { Trash2, Waypoints } from "lucide-preact";
import type { VNode } from "preact";
import { change } from "../api/changes.ts";
import { useQuery } from "../api/use-query.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { Badge } from "../components/badge.tsx";
import { AdminButton } from "../components/button.tsx";
import { Clipped, Time } from "../components/cells.tsx";
import { openDialog } from "../components/dialog.tsx";
import { Card, PageHeader } from "../components/layout.tsx";
import { Empty, Pending } from "../components/states.tsx";
import { type Column, Table } from "../components/table.tsx";
import { BridgeList, withBridges } from "../network/bridges.tsx";
import { LinkBadge, NetworkDrawing, standingOf } from "../network/network-map.tsx";

const BROKER_COLUMNS: Column<NetworkBroker>[] = [
  { title: "Name", kind: "main", cell: ({ name }) => <Clipped text={name} /> },
  { title: "State", cell: (broker) => <Badge tone={broker.isReachable ? "good" : "bad"}>{standingOf(broker)}</Badge> },
  { title: "Address", secondary: true, cell: ({ url }) => <Clipped text={url} mono /> },
  { title: "Store id", secondary: true, cell: ({ id }) => <Clipped text={id} mono /> },
  { title: "Actions", kind: "controls", cell: (broker) => !broker.isReachable && <Forget broker={broker} /> },
];

export function NetworkPage(): VNode {
  const network = useQuery("getNetwork", {});
  return (
    <>
      <PageHeader title="Network" about="The brokers that this one knows of. Arrows show which way messages may go." />
      {network.data === undefined ? <Pending of={network} /> : <Network map={network.data} />}
    </>
  );
}

function Network({ map }: { map: NetworkMap }): VNode {
  const { brokers, links } = map;
  const bridges = useQuery("getBridges", {}).data?.bridges ?? [];
  const nameOf = (id: string | undefined): string | undefined => brokers.find((broker) => broker.id === id)?.name;
  const routeOf = ({ from, to, url, duplex }: NetworkLink): string =>
    `${nameOf(from) ?? from} ${duplex ? "↔" : "→"} ${nameOf(to) ?? url}`;
  const linkColumns: Column<NetworkLink>[] = [
    { title: "Link", cell: (link) => <Clipped text={routeOf(link)} /> },
    { title: "State", cell: (link) => <LinkBadge link={link} /> },
    {
      title: "Last error",
      kind: "main",
      cell: (link) => <LastError link={link} />,
    },
    { title: "Since", secondary: true, cell: ({ state, since }) => <Time at={state === "unknown" ? 0 : since} /> },
    { title: "Connector", secondary: true, cell: ({ name }) => <Clipped text={name} /> },
    { title: "Dials", secondary: true, cell: ({ url }) => <Clipped text={url} mono /> },
  ];
  return (
    <>
      <div class="card">
        <NetworkDrawing map={withBridges(map, bridges)} />
      </div>
      {bridges.length > 0 && <BridgeList bridges={bridges} />}
      <Card title="Links">
        {links.length > 0 ? (
          <Table
            label="links"
            columns={linkColumns}
            items={links.toSorted((first, second) => routeOf(first).localeCompare(routeOf(second)))}
            keyOf={({ from, name, url }) => `${from} ${name} ${url}`}
          />
        ) : (
          <Empty icon={Waypoints} title="This broker is linked to no other">
            Add <code>networkConnectors</code> to its configuration, and messages will follow consumers to other
            brokers.
          </Empty>
        )}
      </Card>
      <Card title="Brokers">
        <Table
          label="brokers"
          columns={BROKER_COLUMNS}
          items={brokers.toSorted((first, second) => first.name.localeCompare(second.name))}
          keyOf={({ id }) => id}
        />
      </Card>
    </>
  );
}

function LastError({ link: { state, lastError, warning } }: { link: NetworkLink }): VNode {
  if (warning !== undefined) return <span class="wrapped">{warning}</span>;
  if (lastError === undefined) return <span class="faint">–</span>;
  return state !== "down" ? (
    <span class="wrapped faint">Earlier: {lastError}</span>
  ) : (
    <span class="wrapped">{lastError}</span>
  );
}

function Forget({ broker: { id, name } }: { broker: NetworkBroker }): VNode {
  const forget = async (): Promise<string> => {
    await change("forgetBroker", { id });
    return `Forgot ${name}`;
  };
  const dialog = (
    <ActionDialog title="Forget the broker" verb="Forget" destroys run={forget}>
      <p>
        Do this only if <strong>{name}</strong> is gone for good. What is kept for its subscribers is dropped, and
        messages that it may already have received are delivered again.
      </p>
    </ActionDialog>
  );
  return <AdminButton icon={Trash2} look="quiet" label={`Forget ${name}`} onClick={() => openDialog(dialog)} />;
}
