import type { Status } from "@ferrymq/admin/api";
import { Compass, Hourglass } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { useQuery } from "../api/use-query.ts";
import { closeDialog, DialogHost } from "../components/dialog.tsx";
import { PageHeader } from "../components/layout.tsx";
import { Empty, Pending, Problem } from "../components/states.tsx";
import { Toasts } from "../components/toasts.tsx";
import { linkTo, place } from "../location.ts";
import { PAGES } from "./pages.ts";
import { Sidebar } from "./sidebar.tsx";

export function Shell(): VNode {
  const status = useQuery("getStatus", {});
  const main = useRef<HTMLElement>(null);
  const { page, params } = place.value;
  const subject = JSON.stringify([page, params.name, params.id]);

  // As after loading a page: the keyboard and a screen reader start from the top of the new one.
  const firstSubject = useRef<string | undefined>(subject);
  useLayoutEffect(() => {
    if (firstSubject.current !== subject) {
      firstSubject.current = undefined;
      main.current?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  }, [subject]);

  // After a restart of the broker, the ids in an open dialog or a ticked row may mean other things.
  const viewKey = `${subject} ${status.data?.startedAt}`;
  useLayoutEffect(() => closeDialog, [viewKey]);

  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);

  return (
    <div class="shell">
      <button type="button" class="skip button primary" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Sidebar status={status.data} />
      <main ref={main} tabIndex={-1}>
        {status.data && status.error && (
          <Problem>{status.error.message}. What you see is as it was last heard; the console keeps trying.</Problem>
        )}
        {status.data === undefined ? <Pending of={status} /> : <CurrentPage key={viewKey} status={status.data} />}
      </main>
      <DialogHost />
      <Toasts />
    </div>
  );
}

function CurrentPage({ status }: { status: Status }): VNode {
  const { page } = place.value;
  const Page = PAGES.get(page);
  if (Page === undefined) {
    return (
      <>
        <PageHeader title="No such page" />
        <Empty icon={Compass} title="This address leads nowhere">
          Go to the <a href={linkTo("overview")}>overview</a>.
        </Empty>
      </>
    );
  }
  if (status.ready || page === "broker") return <Page status={status} />;
  return (
    <>
      <PageHeader title="Not serving clients" />
      <div class="card">
        <Empty icon={Hourglass} title={status.ha.detail ?? `This broker's role is ${status.ha.role}`}>
          Messages and clients are on the master's console. This page fills in by itself if this broker takes over. See
          its <a href={linkTo("broker")}>role and peers</a>.
        </Empty>
      </div>
    </>
  );
}

function focusSearch(event: KeyboardEvent): void {
  const isTyping = (event.target as Element).closest("input:not([type=checkbox]), textarea, select, dialog") !== null;
  const search = document.querySelector<HTMLElement>("main input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping || search === null) return;
  event.preventDefault();
  search.focus();
}
