import { type Command, Destination, type Filter, type Message } from "@ferrymq/commands";
import { isReserved } from "../routing/reserved-names.ts";

/** Applies `pathSeparator`: returns the function that spells a command's names with dots. */
export function respelling(separators: string): (command: Command) => Command {
  const name = (destination: Destination): Destination => {
    const characters = [...destination.name];
    if (destination.isTemporary || isReserved(destination)) return destination;
    if (!characters.some((character) => separators.includes(character))) return destination;
    const spaced = characters.map((character) => (separators.includes(character) ? "\0" : character)).join("");
    const parts = spaced.split("\0").filter((part) => part !== "");
    return Destination.named(destination.kind, parts.join("."));
  };
  const filter = (given: Filter): Filter => ({ ...given, destination: name(given.destination) });
  const message = (given: Message): Message => given.with({ destination: name(given.destination) });
  return (command) => {
    switch (command.kind) {
      case "send":
        return { ...command, message: message(command.message), alsoTo: command.alsoTo?.map(name) };
      case "openProducer":
        return { ...command, destinations: command.destinations.map(name) };
      case "subscribe":
        return { ...command, filters: command.filters?.map(filter) };
      case "addFilter":
        return { ...command, filter: filter(command.filter) };
      case "removeFilter":
      case "createDestination":
      case "deleteDestination":
        return { ...command, destination: name(command.destination) };
      case "connect": {
        const { session } = command;
        if (session?.will === undefined) return command;
        return {
          ...command,
          session: { ...session, will: { ...session.will, message: message(session.will.message) } },
        };
      }
      default:
        return command;
    }
  };
}
