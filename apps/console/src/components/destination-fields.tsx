import type { Input, Meaning } from "@ferrymq/admin/api";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api/client.ts";
import { ONCE, useQuery } from "../api/use-query.ts";
import { type DestinationKind, kindOf, nameOf, spellingsOf } from "../destinations.ts";
import { Field, textIn } from "./fields.tsx";

/** A name in any protocol's spelling, and its kind if it has no prefix. */
export type TypedName = Required<Input<"getDestination">>;

export function typedNameOf(key: string): TypedName {
  const { usual } = spellingsOf(key);
  // With no prefix, a topic's slashes would be read as MQTT's.
  const needsPrefix = kindOf(key) === "topic" ? usual === nameOf(key) && usual.includes("/") : /^[/$]/.test(usual);
  return { kind: kindOf(key), destination: needsPrefix ? key : usual };
}

/** Shows what the name means as it is typed. Read it with `typedNameIn` or `meaningIn`. */
export function DestinationFields({ initial = typedNameOf("queue://") }: { initial?: TypedName }): VNode {
  const [typed, setTyped] = useState(initial);
  const destination = typed.destination.trim();
  return (
    <div class="destination-fields">
      <Field title="Kind">
        <select
          name="kind"
          value={typed.kind}
          onChange={({ currentTarget }) => setTyped({ ...typed, kind: currentTarget.value as DestinationKind })}
        >
          <option value="queue">Queue</option>
          <option value="topic">Topic</option>
        </select>
      </Field>
      <Field title="Name">
        <input
          name="name"
          value={typed.destination}
          onInput={({ currentTarget }) => setTyped({ ...typed, destination: currentTarget.value })}
          placeholder={typed.kind === "queue" ? "orders.eu" : "prices.eu, or prices/eu"}
          required
          autofocus={initial.destination === ""}
          autocomplete="off"
          spellcheck={false}
        />
      </Field>
      <p class="meaning">
        {destination === "" ? "In any protocol's spelling." : <MeaningOf name={{ ...typed, destination }} />}
      </p>
    </div>
  );
}

function MeaningOf({ name }: { name: TypedName }): VNode {
  const { data, error } = useQuery("getDestination", name, ONCE);
  if (data === undefined) return <>{error?.message}</>;
  return (
    <>
      Means <strong>{data.destination}</strong>, or <strong>{data.mqtt}</strong> over MQTT. {standingOf(data)}
    </>
  );
}

function standingOf({ destination, isPattern, exists, hasReader }: Meaning): string {
  if (isPattern) return "It is a pattern.";
  if (kindOf(destination) === "topic") return hasReader ? "It has a subscriber." : "Nobody subscribes to it.";
  if (hasReader) return "It has a consumer.";
  return exists ? "It has no consumer." : "It does not exist yet.";
}

export function typedNameIn(form: FormData): TypedName {
  return { kind: textIn(form, "kind") as DestinationKind, destination: textIn(form, "name").trim() };
}

export async function meaningIn(form: FormData): Promise<Meaning> {
  const name = typedNameIn(form);
  if (name.destination === "") throw new Error("Type the name of a queue or topic");
  return call("getDestination", name);
}
