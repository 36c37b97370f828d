import fs from "node:fs";
import path from "node:path";
import { temporaryDirectory } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { until } from "../../test-support/waiting.ts";
import { isListening } from "../ha/group.ts";
import { Program, requireProgram } from "../support/programs.ts";

/** Debian's nginx on loopback, with these `location` blocks. Resolves with its port. */
export async function startNginx(locations: string): Promise<number> {
  const [directory, port] = [temporaryDirectory(), await reservePort()];
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  const file = path.join(directory, "nginx.conf");
  fs.writeFileSync(
    file,
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${temporaryPaths.join(" ")} server { listen 127.0.0.1:${port}; ${locations} } }`,
  );
  const program = new Program(requireProgram("nginx", "nginx"), ["-p", directory, "-c", file, "-e", "stderr"]);
  await until(async () => !program.running || (await isListening(port)));
  if (!program.running) throw new Error((await program.exited).stderr);
  return port;
}
