import type { Bridge, NetworkMap } from "@ferrymq/admin/api";
import type { VNode } from "preact";
import { Badge } from "../components/badge.tsx";
import { Clipped, Time } from "../components/cells.tsx";
import { Card } from "../components/layout.tsx";
import { type Column, Table } from "../components/table.tsx";
import { capitalise } from "../format.ts";

const TONES = { up: "good", down: "bad", connecting: "neutral", removed: "neutral" } as const;

const COLUMNS: Column<Bridge>[] = [
  { title: "Name", cell: ({ name }) => <Clipped text={name} /> },
  { title: "State", cell: ({ state }) => <Badge tone={TONES[state]}>{capitalise(state)}</Badge> },
  { title: "Waiting", cell: ({ waiting, kept }) => (waiting + kept).toLocaleString("en") },
  {
    title: "Last error",
    kind: "main",
    cell: ({ state, lastError = "–" }) => (
      <span class={state === "down" ? "wrapped" : "wrapped faint"}>{lastError}</span>
    ),
  },
  { title: "Since", secondary: true, cell: ({ since }) => <Time at={since} /> },
  { title: "Dials", secondary: true, cell: ({ url }) => <Clipped text={url} mono /> },
];

/** The far side of each bridge is drawn as a broker is. */
export function withBridges(map: NetworkMap, bridges: readonly Bridge[]): NetworkMap {
  const self = map.brokers.find(({ isSelf }) => isSelf);
  if (self === undefined) return map;
  const [brokers, links] = [[...map.brokers], [...map.links]];
  for (const { name, url, state, since, lastError, sends, receives, waiting } of bridges) {
    if (url === undefined) continue;
    const id = `bridge:${name}`;
    const [from, to] = sends ? [self.id, id] : [id, self.id];
    const title = waiting === 0 ? name : `${name} (${waiting.toLocaleString("en")} waiting)`;
    const linkState = state === "up" || state === "down" ? state : "unknown";
    brokers.push({ id, name: title, isSelf: false, isReachable: state === "up", url });
    links.push({ from, to, name, url, duplex: sends && receives, state: linkState, since, lastError });
  }
  return { brokers, links };
}

export function BridgeList({ bridges }: { bridges: readonly Bridge[] }): VNode {
  return (
    <Card title="Bridges">
      <Table label="bridges" columns={COLUMNS} items={[...bridges]} keyOf={({ name }) => name} />
    </Card>
  );
}
