import type { Job } from "@ferrymq/admin/api";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { change } from "../api/changes.ts";
import { formatNumber } from "../format.ts";
import { Button } from "./button.tsx";
import { closeDialog, Dialog } from "./dialog.tsx";
import { onForm } from "./fields.tsx";
import { Problem } from "./states.tsx";
import { announce, attempt, type Outcome, outcomeOfError } from "./toasts.tsx";

interface ActionDialogProps {
  readonly title: string;
  /** The word on its button. */
  readonly verb: string;
  readonly destroys?: boolean;
  readonly large?: boolean;
  /** There is nothing to confirm, or not yet. */
  readonly disabled?: boolean;
  /** Resolves with what to tell the operator. */
  readonly run: (form: FormData, onProgress: (job: Job) => void) => Promise<Outcome | string>;
  readonly children: ComponentChildren;
}

/** Asks, acts, and shows the progress. A refusal leaves the form as it was filled in. */
export function ActionDialog({ title, verb, destroys, large, disabled, run, children }: ActionDialogProps): VNode {
  const [isBusy, setBusy] = useState(false);
  const [job, setJob] = useState<Job>();
  const [problem, setProblem] = useState<ReturnType<typeof outcomeOfError>>();
  const isOpen = useRef(true);
  useEffect(
    () => () => {
      isOpen.current = false;
    },
    [],
  );

  const submit = async (form: FormData): Promise<void> => {
    setBusy(true);
    setProblem(undefined);
    try {
      announce(await run(form, setJob));
      if (isOpen.current) closeDialog();
    } catch (error) {
      const outcome = outcomeOfError(error as Error);
      if (isOpen.current) setProblem(outcome);
      else announce(outcome);
    } finally {
      setBusy(false);
      setJob(undefined);
    }
  };

  return (
    <Dialog title={title} shape={large ? "large" : "small"}>
      <form onSubmit={onForm(submit)}>
        <div class="dialog-body">{children}</div>
        {job && <Progress job={job} />}
        {problem && <Problem tone={problem.tone}>{problem.text}</Problem>}
        <footer>
          {job === undefined ? (
            <Button onClick={closeDialog}>{isBusy ? "Close" : "Cancel"}</Button>
          ) : (
            <Button onClick={() => attempt(change("cancelJob", { id: job.id }))}>Stop</Button>
          )}
          <Button type="submit" look={destroys ? "danger" : "primary"} disabled={isBusy || disabled}>
            {verb}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}

function Progress({ job: { count, total } }: { job: Job }): VNode {
  return (
    <label class="progress">
      <progress value={count} max={total} />
      {formatNumber(count)} of at most {formatNumber(total)}
    </label>
  );
}
