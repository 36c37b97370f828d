import type { Message } from "@ferrymq/admin/api";
import type { VNode } from "preact";
import { call } from "../api/client.ts";
import { isAdmin } from "../api/session.ts";
import { Badge } from "../components/badge.tsx";
import { DestinationName, Time } from "../components/cells.tsx";
import { openDialog } from "../components/dialog.tsx";
import { type Column, Table } from "../components/table.tsx";
import { formatBytes, formatClock, formatCount } from "../format.ts";
import { BodyPreview } from "./body-preview.tsx";
import { ActionButton, DELETE, MOVE, REPLAY, type Target } from "./message-actions.tsx";
import { MessageDrawer } from "./message-drawer.tsx";

/** By sequence, on every page. */
export type Ticked = ReadonlyMap<number, Message>;

interface MessageTableProps {
  readonly target: Target;
  readonly messages: readonly Message[];
  readonly ticked: Ticked;
  readonly onTick: (ticked: Ticked) => void;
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
          {message.retryAt !== undefined && <Badge tone="info">Retry at {formatClock(message.retryAt)}</Badge>}
          {message.heldFor !== undefined && <Badge tone="info">Held for an offline member</Badge>}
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
  const free = messages.filter(({ inFlight }) => !inFlight);
  const areAllTicked = free.length > 0 && free.every(({ sequence }) => ticked.has(sequence));
  const setTicks = (some: readonly Message[], isTicked: boolean): void => {
    const next = new Map(ticked);
    for (const message of some) {
      if (isTicked) next.set(message.sequence, message);
      else next.delete(message.sequence);
    }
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
        onChange={() => setTicks(free, !areAllTicked)}
      />
    ),
    cell: (message) => (
      <input
        type="checkbox"
        aria-label={`Select ${message.id}`}
        checked={ticked.has(message.sequence)}
        disabled={message.inFlight && !ticked.has(message.sequence)}
        onChange={({ currentTarget }) => setTicks([message], currentTarget.checked)}
      />
    ),
  };
}

function open(target: Target, message: Message): void {
  const { sequence, inFlight, deadLetter } = message;
  const chosen = { selection: { ...target, sequences: [sequence] }, which: "(the one that was open)" };
  // The list often has the whole body already, and can then show it even after the message is consumed.
  const load = async (bodyBytes: number): Promise<Message> =>
    message.body.truncated ? call("getMessage", { ...target, sequence, bodyBytes }) : message;
  openDialog(
    <MessageDrawer load={load}>
      {isAdmin.value && !inFlight && (
        <>
          {deadLetter && <ActionButton action={REPLAY} chosen={chosen} />}
          <ActionButton action={MOVE} chosen={chosen} />
          <ActionButton action={DELETE} chosen={chosen} />
        </>
      )}
    </MessageDrawer>,
  );
}
