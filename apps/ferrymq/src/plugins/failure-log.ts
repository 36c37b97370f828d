import type { Log, LogFields } from "@ferrymq/commands";
import { LogThrottle } from "@ferrymq/transport";

const LINES_PER_WINDOW = 100;

/** Logs what goes wrong in one plugin, but not so often that a device that sends nonsense could fill the disk. */
export class FailureLog {
  /** The plugin's own log, whose lines all name it. */
  readonly log: Log;
  readonly #subject: string;
  readonly #throttle = new LogThrottle(LINES_PER_WINDOW);

  /** The hooks of `createBroker` have no name. */
  constructor(log: Log, plugin: string | undefined) {
    this.log = plugin === undefined ? log : withFields(log, { plugin });
    this.#subject = plugin === undefined ? "" : ` of the plugin ${plugin}`;
  }

  /** `what` is such as "onPublish hook". */
  add(what: string, error: unknown, fields: LogFields = {}): void {
    const unlogged = this.#throttle.admit();
    if (unlogged === undefined) return;
    const earlier = unlogged > 0 ? { failuresNotLogged: unlogged } : {};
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
