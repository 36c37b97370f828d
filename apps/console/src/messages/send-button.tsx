import { Plus, Send, X } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { change } from "../api/changes.ts";
import { ActionDialog } from "../components/action-dialog.tsx";
import { AdminButton, Button } from "../components/button.tsx";
import { DestinationFields, meaningIn, typedNameOf } from "../components/destination-fields.tsx";
import { openDialog } from "../components/dialog.tsx";
import { Checkbox, Field } from "../components/fields.tsx";
import { type Outcome, withWarning } from "../components/toasts.tsx";
import { formatCount } from "../format.ts";
import { messageIn } from "./send-form.ts";

/** `to` is a destination's key, or just its prefix. */
export function SendButton({ to }: { to?: string }): VNode {
  return (
    <AdminButton icon={Send} look="primary" onClick={() => openDialog(<SendDialog to={to} />)}>
      Send a message
    </AdminButton>
  );
}

async function send(form: FormData): Promise<Outcome> {
  const message = messageIn(form);
  const { stomp } = await meaningIn(form);
  const { ids, destination, scheduled, warning } = await change("send", { ...message, destination: stomp });
  const messages = formatCount(ids.length, "message");
  return withWarning(
    scheduled ? `Scheduled ${messages} for ${destination}` : `Sent ${messages} to ${destination}`,
    warning,
  );
}

function SendDialog({ to = "queue://" }: { to?: string }): VNode {
  return (
    <ActionDialog title="Send a message" verb="Send" large run={send}>
      <DestinationFields initial={typedNameOf(to)} />
      <Field title="Body">
        <textarea name="body" class="mono" rows={6} spellcheck={false} autofocus />
      </Field>
      <div class="row roomy">
        <Checkbox name="persistent" title="Persistent" defaultChecked />
        <Checkbox name="retain" title="Retain on the topic" />
        <Checkbox name="base64" title="Bytes, typed as Base64" />
      </div>
      <PropertyRows />
      <details>
        <summary>Headers and timing</summary>
        <div class="field-grid">
          <Field title="Priority, 0 to 9">
            <input name="priority" type="number" min={0} max={9} placeholder="4" />
          </Field>
          <Field title="Time to live, in seconds">
            <input name="timeToLive" type="number" min={0.001} step="any" placeholder="No limit" />
          </Field>
          <Field title="Delay, in seconds">
            <input name="delay" type="number" min={0} step="any" placeholder="None" />
          </Field>
          <Field title="Copies">
            <input name="count" type="number" min={1} max={10_000} placeholder="1" />
          </Field>
          <Field title="Correlation id">
            <input name="correlationId" />
          </Field>
          <Field title="Reply to">
            <input name="replyTo" placeholder="queue://replies" />
          </Field>
          <Field title="Type">
            <input name="type" />
          </Field>
          <Field title="Content type">
            <input name="contentType" placeholder="application/json" />
          </Field>
          <Field title="Group">
            <input name="groupId" />
          </Field>
        </div>
      </details>
    </ActionDialog>
  );
}

function PropertyRows(): VNode {
  const [rows, setRows] = useState<readonly number[]>([]);
  return (
    <div class="stack">
      {rows.map((row) => (
        <div key={row} class="property-row">
          <input name="propertyName" aria-label="Property name" placeholder="Name" required />
          <select name="propertyType" aria-label="Property type">
            <option value="string">Text</option>
            <option value="number">Number</option>
            <option value="boolean">Boolean</option>
          </select>
          <input name="propertyValue" aria-label="Property value" placeholder="Value" />
          <Button
            icon={X}
            label="Remove the property"
            look="quiet"
            onClick={() => setRows(rows.filter((other) => other !== row))}
          />
        </div>
      ))}
      <div>
        <Button icon={Plus} onClick={() => setRows([...rows, (rows.at(-1) ?? 0) + 1])}>
          Add a property
        </Button>
      </div>
    </div>
  );
}
