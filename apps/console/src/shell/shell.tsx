import type { Status } from "@ferrymq/admin/api";
import { Compass, Hourglass } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { session } from "../api/session.ts";
import { type Loaded, outdatedCount, useQuery } from "../api/use-query.ts";
import { closeDialog, DialogHost } from "../components/dialog.tsx";
import { PageHeader } from "../components/layout.tsx";
import { Empty, Pending, Problem } from "../components/states.tsx";
import { Toasts } from "../components/toasts.tsx";
import { formatClock } from "../format.ts";
import { linkTo, place } from "../location.ts";
import { UNKNOWN_ROLE } from "../pages/broker.tsx";
import { PAGES } from "./pages.ts";
import { Sidebar } from "./sidebar.tsx";

export function Shell(): VNode {
  const loaded = useQuery("getStatus", {});
  const status = statusIn(loaded);
  const isOutdated = outdatedCount.value > 0;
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
  const viewKey = `${subject} ${status?.startedAt}`;
  useLayoutEffect(() => closeDialog, [viewKey, session.value?.role]);

  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);

  return (
    <div class="shell">
      <button type="button" class="skip button primary" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Sidebar status={status} />
      <main ref={main} tabIndex={-1} class={isOutdated ? "outdated" : undefined}>
        {isOutdated && <Problem>{silenceOf(loaded)}; the console keeps trying.</Problem>}
        {status === undefined ? <Pending of={loaded} /> : <CurrentPage key={viewKey} status={status} />}
      </main>
      <DialogHost />
      <Toasts />
    </div>
  );
}

/** A broker that does not answer may have lost its role long ago. */
function statusIn({ data, error }: Loaded<Status>): Status | undefined {
  if (data === undefined || error === undefined) return data;
  const detail = `No answer. When last heard, its role was ${data.ha.role}`;
  return { ...data, ha: { mode: data.ha.mode, role: UNKNOWN_ROLE, detail, peers: [] } };
}

function silenceOf({ error, at }: Loaded<Status>): string {
  if (error === undefined || at === undefined) return "A refresh got no answer, so what you see may be old";
  return `${error.message}. What you see is as it was at ${formatClock(at)}`;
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
