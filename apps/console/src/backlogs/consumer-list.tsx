import { Unplug } from "lucide-preact";
import type { VNode } from "preact";
import { Badge } from "../components/badge.tsx";
import { Clipped, Count, Time } from "../components/cells.tsx";
import { type Columns, PagedList } from "../components/paged-list.tsx";
import { Empty } from "../components/states.tsx";
import { formatProtocol } from "../format.ts";
import { linkTo } from "../location.ts";
import type { Target } from "../messages/message-actions.tsx";

const COLUMNS: Columns<"listConsumers"> = [
  {
    title: "Client",
    sort: "clientId",
    kind: "main",
    cell: ({ clientId, connectionId, protocol, exclusive, browser }) => (
      <>
        <a class="clipped" href={protocol === "link" ? linkTo("network") : linkTo("connections", { id: connectionId })}>
          {clientId ?? connectionId}
        </a>
        {exclusive && <Badge tone="info">Exclusive</Badge>}
        {browser && <Badge>Browser</Badge>}
      </>
    ),
  },
  { title: "Protocol", sort: "protocol", cell: ({ protocol }) => formatProtocol(protocol) },
  { title: "Selector", secondary: true, cell: ({ selector }) => <Clipped text={selector} mono /> },
  // Unlimited credit arrives as null, since JSON has no infinity.
  {
    title: "Credit",
    sort: "credit",
    kind: "number",
    secondary: true,
    cell: ({ credit }) => (Number.isFinite(credit) ? <Count of={credit} /> : "No limit"),
  },
  { title: "In flight", sort: "unsettled", kind: "number", cell: ({ unsettled }) => <Count of={unsettled} /> },
  { title: "Holding since", secondary: true, cell: ({ holdingSince = 0 }) => <Time at={holdingSince} /> },
  {
    title: "Last acknowledged",
    secondary: true,
    cell: ({ lastAcknowledgedAt = 0 }) => <Time at={lastAcknowledgedAt} />,
  },
];

export function ConsumerList({ target }: { target: Target }): VNode {
  return (
    <PagedList
      route="listConsumers"
      filter={target}
      noun="consumers"
      columns={COLUMNS}
      keyOf={({ id }) => id}
      sorting={{ sort: "clientId", order: "asc" }}
      empty={
        <Empty icon={Unplug} title="No consumers">
          Messages wait here until a client subscribes.
        </Empty>
      }
    />
  );
}
