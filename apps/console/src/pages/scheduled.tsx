import type { Scheduled } from "@ferrymq/admin/api";
import { CalendarClock, Trash2 } from "lucide-preact";
import type { VNode } from "preact";
import { change } from "../api/changes.ts";
import { call } from "../api/client.ts";
import { SLOW_MS } from "../api/use-query.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { AdminButton } from "../components/button.tsx";
import { openDialog } from "../components/dialog.tsx";
import { PageHeader } from "../components/layout.tsx";
import { type Columns, PagedList } from "../components/paged-list.tsx";
import { Empty } from "../components/states.tsx";
import { capitalise, formatCount, formatDateTime, formatDuration, formatNumber, shortened } from "../format.ts";
import { BodyPreview, PREVIEW_BYTES } from "../messages/body-preview.tsx";
import { MessageDrawer } from "../messages/message-drawer.tsx";

const COLUMNS: Columns<"listScheduled"> = [
  {
    title: "Message",
    kind: "main",
    cell: (job) => (
      <>
        <BodyPreview body={job.body} onOpen={() => open(job)} />
        <small class="wrapped second-line">To {shortened(job.destinations.join(", "))}</small>
      </>
    ),
  },
  { title: "Schedule", secondary: true, cell: (job) => <Schedule job={job} /> },
  {
    title: "Next due",
    sort: "dueAt",
    cell: ({ dueAt }) => (
      <>
        <span>in {formatDuration(dueAt - Date.now())}</span>
        <small class="second-line secondary">{formatDateTime(dueAt)}</small>
      </>
    ),
  },
  { title: "Actions", kind: "controls", cell: (job) => <Delete job={job} /> },
];

export function ScheduledPage(): VNode {
  return (
    <>
      <PageHeader title="Scheduled messages" about="Held by the broker until they are due." />
      <PagedList
        route="listScheduled"
        filter={{ bodyBytes: PREVIEW_BYTES }}
        everyMs={SLOW_MS}
        noun="scheduled messages"
        columns={COLUMNS}
        keyOf={({ id }) => id}
        sorting={{ sort: "dueAt", order: "asc" }}
        empty={
          <Empty icon={CalendarClock} title="Nothing is scheduled">
            Send a message with the header <code>AMQ_SCHEDULED_DELAY</code> or <code>AMQ_SCHEDULED_CRON</code>.
          </Empty>
        }
      />
    </>
  );
}

function Schedule({ job }: { job: Scheduled }): VNode {
  const later = job.upcoming.slice(1).map(formatDateTime);
  return (
    <>
      <span class="name" title={`Job ${job.id}`}>
        {describeSchedule(job)}
      </span>
      {later.length > 0 && <small class="second-line">then {later.join(", ")}</small>}
    </>
  );
}

function describeSchedule({ schedule = {}, repeatsLeft }: Scheduled): string {
  const { cron, delay, period = 0, repeat = 0 } = schedule;
  const every = `every ${formatInterval(period)}`;
  if (cron !== undefined) {
    const wait = delay ? `, after ${formatInterval(delay)}` : "";
    return `Cron ${cron}${wait}${repeat > 0 ? `, then ${every}, ${formatCount(repeat, "time")}` : ""}`;
  }
  if (repeat === 0) return "Once";
  return capitalise(`${every}, ${repeatsLeft < 0 ? "with no end" : `${formatCount(repeatsLeft + 1, "time")} more`}`);
}

function formatInterval(milliseconds: number): string {
  return milliseconds % 1000 === 0 ? formatDuration(milliseconds) : `${formatNumber(milliseconds)} ms`;
}

function open({ id }: Scheduled): void {
  openDialog(<MessageDrawer load={(bodyBytes) => call("getScheduledMessage", { id, bodyBytes })} />);
}

function Delete({ job: { id, dueAt, destinations } }: { job: Scheduled }): VNode {
  const remove = async (): Promise<string> => {
    await change("cancelScheduled", { id });
    return "Deleted the scheduled message";
  };
  const dialog = (
    <ActionDialog title="Delete the scheduled message" verb="Delete" destroys run={remove}>
      <p>
        The message due at {formatDateTime(dueAt)} will never reach <strong>{destinations.join(", ")}</strong>, nor will
        its repeats.
      </p>
    </ActionDialog>
  );
  return <AdminButton icon={Trash2} look="quiet" label="Delete the message" onClick={() => openDialog(dialog)} />;
}
