import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, loginDoubts } from "../api/client.ts";
import { session } from "../api/session.ts";
import { LIVE_MS } from "../api/use-query.ts";
import { Problem } from "../components/states.tsx";
import { Login } from "./login.tsx";
import { Shell } from "./shell.tsx";

/** The console, or the login form in front of it. */
export function App(): VNode | null {
  const problem = useSessionCheck();
  if (session.value?.role !== undefined) return <Shell />;
  if (session.value !== undefined) return <Login />;
  if (problem === undefined) return null;
  return (
    <main class="login">
      <Problem>{problem}. Trying again…</Problem>
    </main>
  );
}

/** Loads the session at the start, and again after a refused request. Returns the error, if that failed. */
function useSessionCheck(): string | undefined {
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    const stopper = new AbortController();
    const check = async (): Promise<void> => {
      try {
        session.value = await call("getSession", {}, stopper.signal);
      } catch (error) {
        if (stopper.signal.aborted) return;
        setProblem((error as Error).message);
        setTimeout(check, LIVE_MS);
      }
    };
    void check();
    return () => stopper.abort();
  }, [loginDoubts.value]);
  return problem;
}
