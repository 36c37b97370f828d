import { type Command, InvalidArgumentError } from "commander";

/** Adds the flags that make `Overrides`, which `start` and `config check` share. */
export function withOverrideOptions(command: Command): Command {
  return command
    .option("--data <dir>", "where messages are stored (default: ./data)")
    .option("--allow-anonymous", "let clients in without a login, even from other machines")
    .option("--port <name=port>", "move a listener to another port, as in mqtt=1884; may be repeated", addPort)
    .option(
      "--admin-port <port>",
      "open the console, API and REST on this port (default: 8161, without --config)",
      readPort,
    );
}

function readPort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Expected a port up to 65535.");
  return Number(text);
}

function addPort(text: string, ports: ReadonlyMap<string, number> = new Map()): Map<string, number> {
  const match = /^(.+)=(\d+)$/.exec(text);
  if (match === null || Number(match[2]) > 65_535) {
    throw new InvalidArgumentError("Expected a listener's name and a port up to 65535, as in mqtt=1884.");
  }
  return new Map([...ports, [match[1], Number(match[2])]]);
}
