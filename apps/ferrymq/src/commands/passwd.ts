import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { DEFAULT_COST, hashPassword, MAX_COST, MIN_COST, SAMPLE_PASSWORDS } from "@ferrymq/auth";
import { Command, InvalidArgumentError } from "commander";
import { CommandError } from "../command-error.ts";

export function passwdCommand(): Command {
  return new Command("passwd")
    .description("hash a password, asked for on the terminal or read from standard input")
    .argument("[user]", "print a line for users.properties, and not only the hash")
    .option("--cost <n>", `${MIN_COST} to ${MAX_COST}; each step doubles the time and memory`, readCost, DEFAULT_COST)
    .action(passwd);
}

function readCost(typed: string): number {
  if (isCost(Number(typed))) return Number(typed);
  throw new InvalidArgumentError(`Expected a whole number from ${MIN_COST} to ${MAX_COST}.`);
}

function isCost(cost: number): boolean {
  return Number.isInteger(cost) && cost >= MIN_COST && cost <= MAX_COST;
}

async function passwd(user: string | undefined, options: { cost: number }): Promise<void> {
  const hash = await askForHash(options.cost);
  console.log(user === undefined ? hash : `${user.replace(/[\\\s=:#!]/g, "\\$&")}=${hash}`);
}

/** Asks for a password on the terminal, or reads it from standard input, and hashes it. */
export async function askForHash(cost = DEFAULT_COST): Promise<string> {
  if (!isCost(cost)) throw new CommandError(`--cost must be from ${MIN_COST} to ${MAX_COST}`);
  const answers = process.stdin.isTTY ? await askUnseen("Password: ", "Again: ") : [await readPipedPassword()];
  const [password = ""] = answers;
  if (password === "") throw new CommandError("the password is empty");
  if (answers.some((answer) => answer !== password)) throw new CommandError("the two passwords differ");
  if (/[\r\n]/.test(password)) throw new CommandError("expected one password, but the input has several lines");
  if (SAMPLE_PASSWORDS.has(password))
    throw new CommandError("that is one of ActiveMQ's sample passwords; pick another");
  return hashPassword(password, cost);
}

async function readPipedPassword(): Promise<string> {
  return (await text(process.stdin)).replace(/\r?\n$/, "");
}

async function askUnseen(...prompts: string[]): Promise<string[]> {
  // With no output stream, nothing that is typed is echoed.
  const terminal = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  terminal.on("SIGINT", () => process.exit(130));
  const lines = terminal[Symbol.asyncIterator]();
  const answers: string[] = [];
  for (const prompt of prompts) {
    process.stderr.write(prompt);
    answers.push((await lines.next()).value ?? "");
    process.stderr.write("\n");
  }
  terminal.close();
  return answers;
}
