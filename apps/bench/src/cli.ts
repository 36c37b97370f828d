import fs from "node:fs";
import path from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { activemq } from "./brokers/activemq.ts";
import type { Broker } from "./brokers/broker.ts";
import { ferrymq, ferrymqAt } from "./brokers/ferrymq.ts";
import { aedes, mosquitto, nats } from "./brokers/peers.ts";
import { alternate, comparisonTable } from "./comparison.ts";
import { describeMachine } from "./machine.ts";
import { BENCH_DIRECTORY } from "./paths.ts";
import { type Result, scenarioTable, targetTable } from "./report.ts";
import { Run, type Settings } from "./run.ts";
import { AVAILABILITY_SCENARIOS } from "./scenarios/availability.ts";
import { BRIDGE_SCENARIOS } from "./scenarios/bridges.ts";
import { FLEET_SCENARIOS } from "./scenarios/fleet.ts";
import { PLUGIN_SCENARIOS } from "./scenarios/plugins.ts";
import { ROUTING_SCENARIOS } from "./scenarios/routing.ts";
import { SCALE_SCENARIOS } from "./scenarios/scale.ts";
import type { Scenario } from "./scenarios/scenario.ts";
import { SPEED_SCENARIOS } from "./scenarios/speed.ts";
import { STORED_DATA_SCENARIOS } from "./scenarios/stored-data.ts";

const BROKERS = [ferrymq, mosquitto, activemq, nats, aedes];
const SCENARIOS = [
  ...SPEED_SCENARIOS,
  ...PLUGIN_SCENARIOS,
  ...BRIDGE_SCENARIOS,
  ...SCALE_SCENARIOS,
  ...ROUTING_SCENARIOS,
  ...AVAILABILITY_SCENARIOS,
  ...FLEET_SCENARIOS,
  ...STORED_DATA_SCENARIOS,
];

interface Flags {
  scenarios: string[];
  brokers: string[];
  warmUp: number;
  seconds: number;
  rounds: number;
  scale: number;
  timeout: number;
  data: string;
  readAll: boolean;
  baseline?: string;
  pairs: number;
  cpuProf?: string;
  json?: string;
}

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError("It must be a number above 0.");
  return Number(text);
}

function positiveInteger(text: string): number {
  return Math.ceil(positive(text));
}

function existingFile(text: string): string {
  if (!fs.statSync(text, { throwIfNoEntry: false })?.isFile()) throw new InvalidArgumentError("There is no such file.");
  return path.resolve(text);
}

function listOption(flags: string, description: string, allowed: string[], byDefault: string[]): Option {
  return new Option(flags, description).default(byDefault, byDefault.join(",")).argParser((text) => {
    const names = text.split(",");
    const unknown = names.find((name) => !allowed.includes(name));
    if (unknown !== undefined) throw new InvalidArgumentError(`"${unknown}" is none of ${allowed.join(", ")}.`);
    return names;
  });
}

function readFlags(): Flags {
  const brokerNames = BROKERS.map(({ name }) => name);
  const scenarioNames = [...new Set(SCENARIOS.flatMap(({ name, group }) => [group, name]))];
  const catalogue = SCENARIOS.map(({ name, group, title }) => `  ${name.padEnd(25)}${group.padEnd(11)}${title}`);
  return new Command("npm run bench --")
    .description("Runs the same loads on FerryMQ and on each installed peer, in turn, on loopback.")
    .addOption(listOption("-s, --scenarios <list>", "names or groups", scenarioNames, ["speed", "scale", "ha"]))
    .addOption(listOption("-b, --brokers <list>", "which brokers", brokerNames, brokerNames))
    .option("--warm-up <seconds>", "before measuring; a JVM gets five times as long", positive, 2)
    .option("--seconds <seconds>", "the length of a round", positive, 1)
    .option("--rounds <count>", "a rate is the median of these", positiveInteger, 5)
    .option("--scale <factor>", "multiplies the counts in the scale and fleet scenarios", positive, 1)
    .option("--timeout <seconds>", "for one scenario on one broker", positive, 600)
    .option("--data <folder>", "where brokers store; use a real disk", path.join(BENCH_DIRECTORY, "runs"))
    .option("--read-all", "read back every session in the fleet scenarios, and not a sample of the largest", false)
    .option("--baseline <file>", "compare with another build's bin/ferrymq.js, and with no peer", existingFile)
    .option("--pairs <count>", "with --baseline: how often each build runs each scenario", positiveInteger, 3)
    .option("--cpu-prof <folder>", "write a CPU profile of FerryMQ for each scenario")
    .option("--json <file>", "also write the figures as JSON")
    .addHelpText("after", `\nScenarios:\n${catalogue.join("\n")}`)
    .parse()
    .opts();
}

const flags = readFlags();
const settings: Settings = {
  warmUpSeconds: flags.warmUp,
  roundSeconds: flags.seconds,
  rounds: flags.rounds,
  scale: flags.scale,
  timeoutSeconds: flags.timeout,
  readsAll: flags.readAll,
  dataDirectory: path.resolve(flags.data),
  cpuProfileDirectory: flags.cpuProf,
};
// By way of `exit`, whose listeners end the brokers and remove their data.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const { baseline } = flags;
const chosenBrokers = baseline === undefined ? BROKERS.filter(({ name }) => flags.brokers.includes(name)) : [ferrymq];
const versions = Object.fromEntries(chosenBrokers.map((broker) => [broker.name, broker.version()]));
const scenarios = SCENARIOS.filter(({ name, group }) => [name, group].some((key) => flags.scenarios.includes(key)));
const machine = describeMachine();

/** What a scenario needs that is not installed. */
function missingFor(scenario: Scenario): string | undefined {
  if (scenario.needsJavaClient && activemq.version() === undefined) return "Java and ActiveMQ's client";
  const missingPackage = scenario.mode?.missingPackage();
  return missingPackage && `Debian's ${missingPackage}`;
}

function attempt(scenario: Scenario, broker: Broker): Promise<Result> {
  const subject = { scenario: scenario.name, broker: broker.name };
  return Run.perform(scenario, broker, settings).then(
    (figures) => ({ ...subject, figures }),
    (error: Error) => ({ ...subject, error: error.message }),
  );
}

console.log(`${machine}\n`);
console.log(chosenBrokers.map(({ name }) => `${name} ${versions[name] ?? "is not installed"}`).join("; "));
console.log(`\nMedians of ${flags.rounds} rounds of ${flags.seconds} s, after ${flags.warmUp} s of warm-up.`);
if (flags.scale !== 1) console.log(`Counts are ${flags.scale} times those in the titles.`);

const results: Result[] = [];
for (const scenario of scenarios) {
  const brokers = chosenBrokers.filter(({ name }) => versions[name] !== undefined && scenario.brokers.includes(name));
  if (brokers.length === 0) continue;
  console.log(`\n### ${scenario.name}: ${scenario.title}\n`);
  const missing = missingFor(scenario);
  if (missing !== undefined) {
    console.log(`Not run: it needs ${missing}.`);
  } else if (baseline === undefined) {
    for (const broker of brokers) results.push(await attempt(scenario, broker));
    console.log(scenarioTable(results.slice(-brokers.length)));
  } else {
    const builds = { baseline: ferrymqAt(baseline), current: ferrymq };
    const alternated = await alternate(flags.pairs, (build) => attempt(scenario, builds[build]));
    results.push(...alternated);
    console.log(comparisonTable(alternated));
  }
}
if (baseline === undefined) console.log(`\n### Targets\n\n${targetTable(scenarios, results)}`);

if (flags.json !== undefined) {
  fs.writeFileSync(flags.json, `${JSON.stringify({ machine, versions, settings, results }, null, 2)}\n`);
}
// A missed target is a finding; only a run that went wrong is a failure.
process.exitCode = results.some(({ error }) => error !== undefined) ? 1 : 0;
