import type { ComponentChildren, VNode } from "preact";

export function Field({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="field">
      <span>{title}</span>
      {children}
    </label>
  );
}

export function Checkbox(props: { name: string; title: string; defaultChecked?: boolean; required?: boolean }): VNode {
  const { title, ...rest } = props;
  return (
    <label class="checkbox">
      <input type="checkbox" {...rest} />
      {title}
    </label>
  );
}

export function textIn(form: FormData, name: string): string {
  return String(form.get(name) ?? "");
}

/** A handler for a form that is read in the page, and never sent by the browser. */
export function onForm(handle: (form: FormData) => void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    handle(new FormData(event.currentTarget as HTMLFormElement));
  };
}
