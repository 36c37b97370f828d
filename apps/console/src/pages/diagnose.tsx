import { Stethoscope } from "lucide-preact";
import type { VNode } from "preact";
import { ONCE, useQuery } from "../api/use-query.ts";
import { Button } from "../components/button.tsx";
import { DestinationFields, type TypedName, typedNameIn } from "../components/destination-fields.tsx";
import { onForm } from "../components/fields.tsx";
import { PageHeader } from "../components/layout.tsx";
import { Empty, Pending } from "../components/states.tsx";
import { kindOf } from "../destinations.ts";
import { Trace } from "../insight/trace.tsx";
import { TroublesPanel, WhyPanel } from "../insight/why-panel.tsx";
import { goTo, linkTo, place } from "../location.ts";

/** For any name, even one that does not exist: that is often the trouble. */
export function DiagnosePage(): VNode {
  const { name = "", kind = kindOf(name) } = place.value.params;
  const asked: TypedName = { destination: name, kind: kind === "topic" ? "topic" : "queue" };
  const ask = (form: FormData): void => {
    const typed = typedNameIn(form);
    goTo(linkTo("diagnose", { name: typed.destination, kind: typed.kind }));
  };
  return (
    <>
      <PageHeader title="Why and trace" about="Find out what holds a message up, and watch where new ones go." />
      <form class="card question" onSubmit={onForm(ask)}>
        <DestinationFields key={kind} initial={asked} />
        <Button type="submit" look="primary">
          Explain
        </Button>
      </form>
      {name === "" ? (
        <>
          <div class="card">
            <Empty icon={Stethoscope} title="Name a queue or topic">
              The broker looks at its consumers, selectors, groups, links and disk, and says what it finds. A pattern
              such as <code>orders.&gt;</code> works too.
            </Empty>
          </div>
          <TroublesPanel most={Infinity} />
        </>
      ) : (
        <Diagnosis key={kind} name={asked} />
      )}
    </>
  );
}

function Diagnosis({ name }: { name: TypedName }): VNode {
  const meaning = useQuery("getDestination", name, ONCE);
  if (meaning.data === undefined) return <Pending of={meaning} />;
  const { destination, stomp } = meaning.data;
  return (
    <>
      <WhyPanel destination={stomp} kind={kindOf(destination)} />
      <h2>Trace</h2>
      <Trace destination={stomp} />
    </>
  );
}
