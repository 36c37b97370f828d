import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../api/client.ts";
import { session } from "../api/session.ts";
import { Button } from "../components/button.tsx";
import { Field, onForm, textIn } from "../components/fields.tsx";
import { Problem } from "../components/states.tsx";
import logo from "./logo.svg";

export function Login(): VNode {
  const [problem, setProblem] = useState<string>();
  const ended = session.value?.ended;
  const firstField = useRef<HTMLInputElement>(null);
  useEffect(() => {
    document.title = "Log in · FerryMQ";
    firstField.current?.focus();
  }, []);

  const logIn = async (form: FormData): Promise<void> => {
    setProblem(undefined);
    try {
      session.value = await call("logIn", { username: textIn(form, "username"), password: textIn(form, "password") });
    } catch (error) {
      setProblem((error as Error).message);
    }
  };
  return (
    <main class="login">
      <form class="card" onSubmit={onForm(logIn)}>
        <img src={logo} alt="" width={40} height={40} />
        <h1>Log in to FerryMQ</h1>
        {ended && !problem && <Problem tone="warning">You were logged out. {ended}.</Problem>}
        <Field title="User name">
          <input ref={firstField} name="username" autocomplete="username" autocapitalize="none" required />
        </Field>
        <Field title="Password">
          <input name="password" type="password" autocomplete="current-password" required />
        </Field>
        {problem && <Problem>{problem}</Problem>}
        <Button type="submit" look="primary">
          Log in
        </Button>
      </form>
    </main>
  );
}
