import type { Queue, Subscription } from "@ferrymq/admin/api";
import type { VNode } from "preact";
import { Badge } from "../components/badge.tsx";
import { Count } from "../components/cells.tsx";
import { Figure, Figures } from "../components/layout.tsx";
import type { Column } from "../components/table.tsx";
import { formatBytes, formatNumber } from "../format.ts";

/** A queue or a subscription. */
export type Backlog = Queue | Subscription;

export const BACKLOG_COLUMNS: Column<
  Backlog,
  "waiting" | "inFlight" | "consumers" | "enqueued" | "consumed" | "bytes"
>[] = [
  { title: "Waiting", sort: "waiting", kind: "number", cell: ({ waiting }) => <Count of={waiting} /> },
  {
    title: "In flight",
    sort: "inFlight",
    kind: "number",
    secondary: true,
    cell: ({ inFlight }) => <Count of={inFlight} />,
  },
  {
    title: "Consumers",
    sort: "consumers",
    kind: "number",
    secondary: true,
    cell: ({ consumers }) => <Count of={consumers} />,
  },
  {
    title: "Received",
    sort: "enqueued",
    kind: "number",
    secondary: true,
    cell: ({ enqueued }) => <Count of={enqueued} />,
  },
  {
    title: "Consumed",
    sort: "consumed",
    kind: "number",
    secondary: true,
    cell: ({ consumed }) => <Count of={consumed} />,
  },
  { title: "Size", sort: "bytes", kind: "number", secondary: true, cell: ({ bytes }) => formatBytes(bytes) },
];

export function BacklogBadges({ backlog }: { backlog: Backlog }): VNode {
  const isQueue = "destination" in backlog;
  return (
    <>
      {backlog.paused && <Badge tone="warning">Paused</Badge>}
      {isQueue && backlog.temporary && <Badge>Temporary</Badge>}
      {isQueue && backlog.waiting > 0 && backlog.consumers === 0 && <Badge>No consumer</Badge>}
      {!isQueue && backlog.orphaned && <Badge tone="warning">Orphaned</Badge>}
      {!isQueue && backlog.shared && <Badge tone="info">Shared</Badge>}
      {!isQueue && backlog.consumers === 0 && <Badge>Offline</Badge>}
    </>
  );
}

export function BacklogFigures({ backlog }: { backlog: Backlog }): VNode {
  const drops = Object.entries(backlog.dropped).filter(([, count]) => count);
  const dropped = drops.map(([reason, count = 0]) => `${formatNumber(count)} ${reason}`).join(", ");
  const { forwarded, moved } = backlog;
  const departures = [
    forwarded && `${formatNumber(forwarded)} by other brokers`,
    moved && `also ${formatNumber(moved)} moved`,
  ];
  return (
    <Figures>
      <Figure title="Waiting" value={formatNumber(backlog.waiting)} note={formatBytes(backlog.bytes)} />
      <Figure title="In flight" value={formatNumber(backlog.inFlight)} note="not yet acknowledged" />
      <Figure title="Consumers" value={formatNumber(backlog.consumers)} />
      <Figure title="Received" value={formatNumber(backlog.enqueued)} />
      <Figure title="Consumed" value={formatNumber(backlog.consumed)} note={departures.filter(Boolean).join(", ")} />
      <Figure title="Dead-lettered" value={formatNumber(backlog.deadLettered)} note={dropped && `also ${dropped}`} />
    </Figures>
  );
}
