import type { Subscription } from "@ferrymq/admin/api";
import { Rss } from "lucide-preact";
import type { VNode } from "preact";
import { BACKLOG_COLUMNS, BacklogBadges } from "../backlogs/backlog-figures.tsx";
import { Choice } from "../components/choice.tsx";
import { PageHeader } from "../components/layout.tsx";
import { type Columns, PagedList } from "../components/paged-list.tsx";
import { Empty } from "../components/states.tsx";
import { spellingsOf } from "../destinations.ts";
import { shortened } from "../format.ts";
import { linkTo, place, setParams } from "../location.ts";

const MAX_TOPICS_IN_ROW = 3;

export const LIFETIMES = { durable: "Durable", session: "Session", consumers: "Plain" } as const;

const CHOICES = [undefined, ...(["durable", "session", "consumers"] as const)].map((value) => ({
  value,
  title: value === undefined ? "All" : LIFETIMES[value],
}));

export function titleOf({ clientId, name, lifetime, shared, id }: Subscription): string {
  // A session's own subscription has only a name that the broker made up.
  const ownName = lifetime === "session" && !shared ? undefined : name;
  return [clientId, ownName].filter(Boolean).join(" / ") || `Subscriber ${id}`;
}

function topicsOf({ filters, filterCount }: Subscription): string {
  const shown = filters.slice(0, MAX_TOPICS_IN_ROW).map(({ destination }) => shortened(spellingsOf(destination).usual));
  const names = shown.join(", ");
  return filterCount > shown.length ? `${names} and ${filterCount - shown.length} more` : names;
}

const COLUMNS: Columns<"listSubscriptions"> = [
  {
    title: "Subscription",
    sort: "clientId",
    kind: "main",
    cell: (subscription) => (
      <>
        <a class="clipped" href={linkTo("subscription", { id: subscription.id })}>
          {titleOf(subscription)}
        </a>
        <BacklogBadges backlog={subscription} />
      </>
    ),
  },
  { title: "Topics", secondary: true, cell: (subscription) => <span class="name">{topicsOf(subscription)}</span> },
  { title: "Kind", sort: "lifetime", secondary: true, cell: ({ lifetime }) => LIFETIMES[lifetime] },
  ...BACKLOG_COLUMNS.filter(({ sort }) => sort === "waiting" || sort === "inFlight" || sort === "consumed"),
];

export function SubscriptionsPage(): VNode {
  const lifetime = CHOICES.find(({ value }) => value === place.value.params.lifetime)?.value;
  return (
    <>
      <PageHeader title="Subscriptions" about="Who listens to which topics, and what waits for them." />
      <PagedList
        route="listSubscriptions"
        filter={{ lifetime }}
        noun="subscriptions"
        columns={COLUMNS}
        keyOf={({ id }) => id}
        sorting={{ sort: "waiting", order: "desc" }}
        empty={
          <Empty icon={Rss} title="No subscriptions">
            A durable subscription or an MQTT session keeps messages while its client is away. A plain one ends with its
            consumer.
          </Empty>
        }
      >
        <Choice
          label="Kind"
          options={CHOICES}
          value={lifetime}
          onChange={(next) => setParams({ lifetime: next, offset: undefined })}
        />
      </PagedList>
    </>
  );
}
