import type { DeadLetterGroup } from "@ferrymq/admin/api";
import { CircleCheck, RefreshCw } from "lucide-preact";
import type { VNode } from "preact";
import { revision } from "../api/changes.ts";
import { ONCE } from "../api/use-query.ts";
import { Badge } from "../components/badge.tsx";
import { Button } from "../components/button.tsx";
import { Clipped, Count, DestinationName, Time } from "../components/cells.tsx";
import { onForm, textIn } from "../components/fields.tsx";
import { PageHeader } from "../components/layout.tsx";
import { type Columns, PagedList } from "../components/paged-list.tsx";
import { Empty } from "../components/states.tsx";
import { Tabs } from "../components/tabs.tsx";
import { nameOf } from "../destinations.ts";
import { linkTo, place, setParams } from "../location.ts";
import { ActionButton, DELETE, REPLAY } from "../messages/message-actions.tsx";
import { describeFilter } from "../messages/message-browser.tsx";

const GROUP_COLUMNS: Columns<"listDeadLetters"> = [
  { title: "Cause", sort: "cause", kind: "main", cell: (group) => <Cause group={group} /> },
  {
    title: "Came from",
    sort: "origin",
    secondary: true,
    cell: ({ origin }) => origin && <DestinationName of={origin} />,
  },
  { title: "Count", sort: "count", kind: "number", cell: ({ count }) => <Count of={count} /> },
  { title: "Actions", kind: "controls", cell: (group) => group.cause !== "" && <GroupActions group={group} /> },
];

const DROP_COLUMNS: Columns<"listDrops"> = [
  {
    title: "Destination",
    sort: "destination",
    kind: "main",
    cell: ({ destination }) => <DestinationName of={destination} />,
  },
  { title: "Reason", sort: "reason", cell: ({ reason }) => <Badge>{reason}</Badge> },
  { title: "Message id", secondary: true, cell: ({ messageId }) => <Clipped text={messageId} mono /> },
  { title: "Dropped", sort: "at", secondary: true, cell: ({ at }) => <Time at={at} /> },
];

export function DeadLettersPage(): VNode {
  return (
    <>
      <PageHeader
        title="Dead letters"
        about="Messages that could not be delivered. Mend the cause, then replay them."
      />
      <Tabs tabs={{ "By cause": <Groups />, "Recently dropped": <Drops /> }} />
    </>
  );
}

function Groups(): VNode {
  const { queue } = place.value.params;
  // The broker reads each queue whole to group it, so this list does not poll.
  return (
    <PagedList
      key={queue}
      route="listDeadLetters"
      filter={{ queue }}
      noun="causes"
      columns={GROUP_COLUMNS}
      keyOf={({ count, ...group }) => JSON.stringify(group)}
      sorting={{ sort: "count", order: "desc" }}
      everyMs={ONCE}
      empty={
        <Empty icon={CircleCheck} title={`No dead letters in ${queue ?? "any dead-letter queue"}`}>
          A message comes here when a consumer rejects it, when it keeps failing, or when it expires.
        </Empty>
      }
    >
      <QueuePicker queue={queue} />
    </PagedList>
  );
}

function QueuePicker({ queue }: { queue: string | undefined }): VNode {
  const show = (form: FormData): void => {
    setParams({ queue: textIn(form, "queue").trim(), offset: undefined });
    revision.value++;
  };
  return (
    <form class="picker" onSubmit={onForm(show)}>
      <label class="picker muted">
        Queue
        <input
          name="queue"
          defaultValue={queue}
          placeholder="All dead-letter queues"
          autocomplete="off"
          spellcheck={false}
        />
      </label>
      <Button type="submit" icon={RefreshCw} label="Read the dead letters" />
    </form>
  );
}

function Cause({ group: { queue, cause, origin, refusedBy } }: { group: DeadLetterGroup }): VNode {
  return (
    <>
      <a class="wrapped" href={linkTo("queue", { name: queue, cause, origin, refusedBy })}>
        {cause || "No cause is recorded"}
      </a>
      <small class="wrapped second-line">
        In {nameOf(queue)}
        {refusedBy && `. Refused by ${refusedBy}`}
      </small>
    </>
  );
}

function GroupActions({ group: { queue, cause, origin = "", refusedBy = "" } }: { group: DeadLetterGroup }): VNode {
  const selection = { queue, cause, origin, refusedBy };
  const chosen = { selection, which: describeFilter(selection) };
  return (
    <>
      {origin !== "" && <ActionButton action={REPLAY} chosen={chosen} />}
      <ActionButton action={DELETE} chosen={chosen} />
    </>
  );
}

function Drops(): VNode {
  return (
    <PagedList
      route="listDrops"
      noun="dropped messages"
      columns={DROP_COLUMNS}
      keyOf={({ messageId, backlog, at }) => `${messageId} ${backlog} ${at}`}
      sorting={{ sort: "at", order: "desc" }}
      empty={
        <Empty icon={CircleCheck} title="Nothing has been dropped">
          A message that leaves without being consumed or dead-lettered is noted here, with the reason.
        </Empty>
      }
    />
  );
}
