import path from "node:path";
import { type Files, temporaryDirectory, writeFiles } from "../../../test-support/files.ts";
import { type Config, ConfigError, type Environment, loadConfig, readConfigFile, Sources } from "../src/index.ts";

/** Writes the files into a new `conf` folder, and returns the path of the first. */
export function writeFolder(files: Files): string {
  const folder = path.join(temporaryDirectory(), "conf");
  writeFiles(folder, files);
  return path.join(folder, Object.keys(files)[0]);
}

export function load(files: Files, env: Environment = {}): Config {
  return loadConfig(writeFolder(files), env).config;
}

/** The error's message, with the folder left out of its paths. */
export function errorOf(files: Files, env: Environment = {}): string {
  const file = writeFolder(files);
  try {
    loadConfig(file, env);
  } catch (error) {
    if (error instanceof ConfigError) return error.message.replaceAll(`${path.dirname(file)}/`, "");
    throw error;
  }
  throw new Error("The configuration was accepted");
}

/** Each as `verdict key: message`. */
export function findingsOf(files: Files): string[] {
  const { findings } = readConfigFile(writeFolder(files), new Sources({}));
  return findings.map(({ verdict, key, message }) => `${verdict} ${key}: ${message}`);
}

/** `elements` start on line 3. */
export function xml(elements: string, attributes = "", beans = ""): { "activemq.xml": string } {
  return { "activemq.xml": `<beans>${beans}\n<broker ${attributes}>\n${elements}\n</broker>\n</beans>\n` };
}
