import type { Message } from "@ferrymq/admin/api";
import { Radio } from "lucide-preact";
import type { VNode } from "preact";
import { DestinationName, Time } from "../components/cells.tsx";
import { openDialog } from "../components/dialog.tsx";
import { SelectorBox } from "../components/search.tsx";
import { Empty } from "../components/states.tsx";
import { type Column, Table } from "../components/table.tsx";
import { useFeed } from "../feeds/use-feed.ts";
import { formatBytes } from "../format.ts";
import { place } from "../location.ts";
import { BodyPreview } from "../messages/body-preview.tsx";
import { MessageDrawer } from "../messages/message-drawer.tsx";
import { StreamStatus } from "./stream-status.tsx";

const TAILED_BYTES = 16 * 1024;

const COLUMNS: Column<{ number: number; message: Message }>[] = [
  { title: "Topic", cell: ({ message }) => <DestinationName of={message.destination} bare /> },
  {
    title: "Body",
    kind: "main",
    cell: ({ message }) => (
      <BodyPreview
        body={message.body}
        onOpen={() => openDialog(<MessageDrawer load={async () => message} canLoadMore={false} />)}
      />
    ),
  },
  { title: "Sent", secondary: true, cell: ({ message }) => <Time at={message.timestamp} /> },
  { title: "Size", kind: "number", secondary: true, cell: ({ message }) => formatBytes(message.body.size) },
];

export function Tail({ topic }: { topic: string }): VNode {
  const stream = useFeed("tail", { topic, selector: place.value.params.selector, bodyBytes: TAILED_BYTES });
  const rows = stream.events.map(({ number, event }) => ({ number, message: event.message }));
  return (
    <div class="card">
      <div class="toolbar">
        <SelectorBox />
      </div>
      <StreamStatus stream={stream} noun="message" />
      {rows.length > 0 && <Table label="messages" columns={COLUMNS} items={rows} keyOf={({ number }) => number} />}
      {rows.length === 0 && stream.state !== "stopped" && (
        <Empty icon={Radio} title="Listening">
          New messages appear here, the newest first. They are copies: subscribers still get theirs.
        </Empty>
      )}
    </div>
  );
}
