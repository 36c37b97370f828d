import { once } from "node:events";
import net from "node:net";
import path from "node:path";
import { Authority } from "../../test-support/certificates.ts";
import { temporaryDirectory, writeFiles } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { eventually } from "../../test-support/waiting.ts";
import { outputOf, Program, requireProgram } from "../support/programs.ts";

export const SUFFIX = "dc=example,dc=com";
export const ROOT = { bindDn: `cn=root,${SUFFIX}`, bindPassword: "harbour-master" };

/** Attributes by a name under the suffix. Parents come first. */
export type Entries = Record<string, Record<string, string | string[]>>;

function ldifOf(entries: Entries): string {
  const line = (name: string, value: string) => `${name}:: ${Buffer.from(value).toString("base64")}\n`;
  return Object.entries(entries)
    .map(([dn, attributes]) => {
      const lines = Object.entries(attributes).flatMap(([name, values]) =>
        [values].flat().map((value) => line(name, value)),
      );
      return line("dn", [dn, SUFFIX].filter(Boolean).join()) + lines.join("");
    })
    .join("\n");
}

/** Debian's OpenLDAP, on loopback. It ends with the test file. */
export class Slapd {
  readonly authority = new Authority();
  readonly ports = { ldap: 0, ldaps: 0 };
  readonly #directory = temporaryDirectory({ "data/.keep": "" });
  #program!: Program;

  static async start(entries: Entries): Promise<Slapd> {
    const slapd = new Slapd();
    Object.assign(slapd.ports, { ldap: await reservePort(), ldaps: await reservePort() });
    slapd.#configure();
    await slapd.start();
    await slapd.add({ "": { objectClass: ["dcObject", "organization"], dc: "example", o: "Example" }, ...entries });
    return slapd;
  }

  url(scheme: "ldap" | "ldaps" = "ldap"): string {
    return `${scheme}://127.0.0.1:${this.ports[scheme]}`;
  }

  async start(): Promise<void> {
    const args = [
      "-d",
      "0",
      "-f",
      path.join(this.#directory, "slapd.conf"),
      "-h",
      `${this.url()} ${this.url("ldaps")}`,
    ];
    this.#program = new Program(requireProgram("slapd", "slapd"), args);
    await eventually(async () => {
      const socket = net.connect(this.ports.ldap, "127.0.0.1");
      await once(socket, "connect");
      socket.destroy();
    });
  }

  async stop(): Promise<void> {
    await this.#program.end("SIGTERM");
  }

  signal(signal: "SIGSTOP" | "SIGCONT"): void {
    this.#program.child.kill(signal);
  }

  async add(entries: Entries): Promise<void> {
    await this.#asRoot("ldapadd", [], ldifOf(entries));
  }

  async delete(name: string): Promise<void> {
    await this.#asRoot("ldapdelete", [`${name},${SUFFIX}`]);
  }

  #asRoot(tool: string, args: string[], input = ""): Promise<string> {
    const login = ["-x", "-H", this.url(), "-D", ROOT.bindDn, "-w", ROOT.bindPassword];
    return outputOf(requireProgram(tool, "ldap-utils"), [...login, ...args], { input });
  }

  #configure(): void {
    const { certFile, keyFile } = this.authority.issueServer();
    const lines = [
      ...["core", "cosine", "nis", "inetorgperson"].map((schema) => `include /etc/ldap/schema/${schema}.schema`),
      ...["modulepath /usr/lib/ldap", "moduleload back_mdb", "moduleload memberof"],
      ...[`TLSCertificateFile ${certFile}`, `TLSCertificateKeyFile ${keyFile}`],
      // As Active Directory does, it takes a name with an empty password for an anonymous bind, and says yes.
      "allow bind_anon_dn",
      ...["database mdb", `suffix ${SUFFIX}`, `rootdn ${ROOT.bindDn}`, `rootpw ${ROOT.bindPassword}`],
      ...[`directory ${path.join(this.#directory, "data")}`, "dbnosync", "overlay memberof"],
      "access to attrs=userPassword by * auth",
      "access to * by * read",
    ];
    writeFiles(this.#directory, { "slapd.conf": `${lines.join("\n")}\n` });
  }
}
