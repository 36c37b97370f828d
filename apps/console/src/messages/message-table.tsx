import type { Message } from "@ferrymq/admin/api";
import type { VNode } from "preact";
import { call } from "../api/client.ts";
import { isAdmin } from "../api/session.ts";
import { Badge } from "../components/badge.tsx";
import { DestinationName, Time } from "../components/cells.tsx";
import { openDialog } from "../components/dialog.tsx";
import { type Column, Table } from "../components/table.tsx";
import { formatBytes, formatCount } from "../format.ts";
import { BodyPreview } from "./body-preview.tsx";
import { DeleteButton, MoveButton, ReplayButton, type Target } from "./message-actions.tsx";
import { MessageDrawer } from "./message-drawer.tsx";

interface MessageTableProps {
  readonly target: Target;
  readonly messages: readonly Message[];
  /** By sequence. */
  readonly ticked: ReadonlySet<number>;
  readonly onTick: (ticked: ReadonlySet<number>) => void;
}

const TOPIC_COLUMN: Column<Message> = {
  title: "Topic",
  secondary: true,
  cell: ({ destination }) => <DestinationName of={destination} bare />,
};

export function MessageTable(props: MessageTableProps): VNode {
  const { target, messages } = props;
  const columns: Column<Message>[] = [
    ...(isAdmin.value ? [tickColumn(props)] : []),
    {
      title: "Body",
      kind: "main",
      cell: (message) => (
        <>
          <BodyPreview body={message.body} onOpen={() => open(target, message)} />
          {message.inFlight && <Badge tone="info">In flight</Badge>}
          {message.failures > 0 && <Badge tone="warning">{formatCount(message.failures, "failure")}</Badge>}
          {!message.persistent && <Badge>Not persistent</Badge>}
        </>
      ),
    },
    ...(target.subscription === undefined ? [] : [TOPIC_COLUMN]),
    { title: "Sent", secondary: true, cell: ({ timestamp }) => <Time at={timestamp} /> },
    { title: "Priority", kind: "number", secondary: true, cell: ({ priority }) => priority },
    { title: "Size", kind: "number", cell: ({ body }) => formatBytes(body.size) },
  ];
  return <Table label="messages" columns={columns} items={messages} keyOf={({ sequence }) => sequence} />;
}

/** What a consumer holds cannot be moved or deleted, so it cannot be ticked. */
function tickColumn({ messages, ticked, onTick }: MessageTableProps): Column<Message> {
  const free = messages.filter(({ inFlight }) => !inFlight).map(({ sequence }) => sequence);
  const areAllTicked = free.length > 0 && free.every((sequence) => ticked.has(sequence));
  const toggle = (sequence: number): void => {
    const next = new Set(ticked);
    if (!next.delete(sequence)) next.add(sequence);
    onTick(next);
  };
  return {
    title: "Select",
    heading: (
      <input
        type="checkbox"
        aria-label="Select this page"
        checked={areAllTicked}
        disabled={free.length === 0}
        onChange={() => onTick(new Set(areAllTicked ? [] : free))}
      />
    ),
    cell: ({ id, sequence, inFlight }) => (
      <input
        type="checkbox"
        aria-label={`Select ${id}`}
        checked={ticked.has(sequence) && !inFlight}
        disabled={inFlight}
        onChange={() => toggle(sequence)}
      />
    ),
  };
}

function open(target: Target, message: Message): void {
  const { sequence, inFlight, deadLetter } = message;
  const chosen = { selection: { ...target, sequences: [sequence] }, words: "this message" };
  // The list often has the whole body already, and can then show it even after the message is consumed.
  const load = async (bodyBytes: number): Promise<Message> =>
    message.body.truncated ? call("getMessage", { ...target, sequence, bodyBytes }) : message;
  openDialog(
    <MessageDrawer load={load}>
      {isAdmin.value && !inFlight && (
        <>
          {deadLetter && <ReplayButton {...chosen} />}
          <MoveButton {...chosen} />
          <DeleteButton {...chosen} />
        </>
      )}
    </MessageDrawer>,
  );
}
