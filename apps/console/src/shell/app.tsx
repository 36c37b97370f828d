import type { Session } from "@ferrymq/admin/api";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, loginEvents } from "../api/client.ts";
import { session } from "../api/session.ts";
import { LIVE_MS } from "../api/use-query.ts";
import { Problem } from "../components/states.tsx";
import { announce } from "../components/toasts.tsx";
import { Login } from "./login.tsx";
import { Shell } from "./shell.tsx";

/** The console, or the login form in front of it. */
export function App(): VNode | null {
  const isLoggedOut = session.value !== undefined && session.value.role === undefined;
  const problem = useSessionCheck(!isLoggedOut);
  if (isLoggedOut) return <Login />;
  if (session.value !== undefined) return <Shell />;
  if (problem === undefined) return null;
  return (
    <main class="login">
      <Problem>{problem}. Trying again…</Problem>
    </main>
  );
}

/** Keeps the session up to date, since a reload may end it or change its role. Returns the last error. */
function useSessionCheck(isOn: boolean): string | undefined {
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    if (!isOn) return undefined;
    const stopper = new AbortController();
    let isChecking = false;
    const check = async (): Promise<void> => {
      if (isChecking) return;
      isChecking = true;
      await call("getSession", {}, stopper.signal).then(takeUp, (error: Error) => setProblem(error.message));
      isChecking = false;
    };
    void check();
    loginEvents.addEventListener("doubt", check, { signal: stopper.signal });
    const timer = setInterval(() => document.hidden || check(), LIVE_MS);
    return () => {
      stopper.abort();
      clearInterval(timer);
    };
  }, [isOn]);
  return problem;
}

function takeUp(next: Session): void {
  const last = session.value;
  if (last?.role === undefined) {
    session.value = next;
  } else if (next.role === undefined) {
    const guess = last.loginRequired ? "The browser no longer has its cookie" : "The broker now needs a login";
    session.value = { ...next, ended: next.ended ?? guess };
  } else if (JSON.stringify(next) !== JSON.stringify(last)) {
    if (next.role !== last.role) announce({ text: `Your role is now ${next.role}`, tone: "warning" });
    session.value = next;
  }
}
