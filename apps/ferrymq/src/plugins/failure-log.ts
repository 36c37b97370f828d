import type { Log, LogFields } from "@ferrymq/commands";

const WINDOW_MS = 10_000;
const LINES_PER_WINDOW = 100;

/** Logs what goes wrong in one plugin, but not so often that a device that sends nonsense could fill the disk. */
export class FailureLog {
  /** The plugin's own log, whose lines all name it. */
  readonly log: Log;
  readonly #subject: string;
  #windowStartedAt = -Infinity;
  #linesInWindow = 0;
  #unlogged = 0;

  /** The hooks of `createBroker` have no name. */
  constructor(log: Log, plugin: string | undefined) {
    this.log = plugin === undefined ? log : withFields(log, { plugin });
    this.#subject = plugin === undefined ? "" : ` of the plugin ${plugin}`;
  }

  /** `what` is such as "onPublish hook". */
  add(what: string, error: unknown, fields: LogFields = {}): void {
    const now = performance.now();
    if (now - this.#windowStartedAt >= WINDOW_MS) {
      this.#windowStartedAt = now;
      this.#linesInWindow = 0;
    }
    if (++this.#linesInWindow > LINES_PER_WINDOW) {
      this.#unlogged++;
      return;
    }
    const earlier = this.#unlogged > 0 ? { failuresNotLogged: this.#unlogged } : {};
    this.#unlogged = 0;
    this.log.error({ err: error, ...fields, ...earlier }, `The ${what}${this.#subject} failed`);
  }

  /** Runs code of the plugin whose result nothing depends on. Never rejects. */
  async contain(what: string, action: () => unknown): Promise<void> {
    try {
      await action();
    } catch (error) {
      this.add(what, error);
    }
  }
}

function withFields(log: Log, own: LogFields): Log {
  const at =
    (level: keyof Log) =>
    (fields: LogFields | string, message?: string): void => {
      // As in pino, the fields may be left out.
      if (typeof fields === "string") log[level](own, fields);
      else log[level]({ ...(fields instanceof Error ? { err: fields } : fields), ...own }, message ?? "");
    };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
