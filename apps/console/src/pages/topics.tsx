import { Radio } from "lucide-preact";
import type { VNode } from "preact";
import { CreateButton, DeleteDestinationButton } from "../backlogs/backlog-actions.tsx";
import { Badge } from "../components/badge.tsx";
import { Button } from "../components/button.tsx";
import { Count, DestinationLink } from "../components/cells.tsx";
import { Choice } from "../components/choice.tsx";
import { onForm, textIn } from "../components/fields.tsx";
import { PageHeader } from "../components/layout.tsx";
import { type Columns, PagedList } from "../components/paged-list.tsx";
import { Empty } from "../components/states.tsx";
import { isReserved } from "../destinations.ts";
import { goTo, linkTo, place, setParams } from "../location.ts";
import { SendButton } from "../messages/send-button.tsx";

const SYSTEM_CHOICES = [
  { value: undefined, title: "Clients' topics" },
  { value: "show", title: "With system topics" },
] as const;

const COLUMNS: Columns<"listTopics"> = [
  {
    title: "Name",
    sort: "name",
    kind: "main",
    cell: ({ destination, temporary, hasRetained }) => (
      <>
        <DestinationLink to={destination} bare />
        {temporary && <Badge>Temporary</Badge>}
        {hasRetained && <Badge tone="info">Retained</Badge>}
      </>
    ),
  },
  { title: "Published", sort: "enqueued", kind: "number", cell: ({ enqueued }) => <Count of={enqueued} /> },
  {
    title: "Consumers by name",
    sort: "consumers",
    kind: "number",
    secondary: true,
    cell: ({ consumers }) => <Count of={consumers} />,
  },
  {
    title: "Producers",
    sort: "producers",
    kind: "number",
    secondary: true,
    cell: ({ producers }) => <Count of={producers} />,
  },
  {
    title: "Actions",
    kind: "controls",
    cell: ({ destination }) => !isReserved(destination) && <DeleteDestinationButton destination={destination} inRow />,
  },
];

export function TopicsPage(): VNode {
  const system = place.value.params.system === "show" ? "show" : undefined;
  return (
    <>
      <PageHeader title="Topics" about="Each message goes to every subscription that matches.">
        <TailForm />
        <CreateButton kind="topic" />
        <SendButton to="topic://" />
      </PageHeader>
      <PagedList
        route="listTopics"
        filter={{ system }}
        noun="topics"
        columns={COLUMNS}
        keyOf={({ destination }) => destination}
        sorting={{ sort: "name", order: "asc" }}
        empty={
          <Empty icon={Radio} title="No topics yet">
            A topic appears when a client first uses it: <code>prices/eu</code> over MQTT is{" "}
            <code>/topic/prices.eu</code> over STOMP.
          </Empty>
        }
      >
        <Choice
          label="Which topics"
          options={SYSTEM_CHOICES}
          value={system}
          onChange={(next) => setParams({ system: next, offset: undefined })}
        />
      </PagedList>
    </>
  );
}

function TailForm(): VNode {
  const tail = (form: FormData): void => goTo(linkTo("topic", { name: textIn(form, "name").trim() }));
  return (
    <form class="picker" onSubmit={onForm(tail)}>
      <input
        name="name"
        aria-label="Topic or pattern to tail"
        placeholder="prices.> or prices/#; blank for all"
        size={28}
        autocomplete="off"
        spellcheck={false}
      />
      <Button type="submit" icon={Radio}>
        Tail
      </Button>
    </form>
  );
}
