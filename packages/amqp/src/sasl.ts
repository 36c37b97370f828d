import type { Credentials, Peer } from "@ferrymq/commands";
import frames from "rhea/lib/frames.js";
import { type AmqpError, decodeError } from "./errors.ts";
import { Descriptor } from "./wire/codes.ts";
import { type Cursor, mandatory } from "./wire/cursor.ts";
import type { FrameWriter } from "./wire/frame-writer.ts";

/** AMQP 1.0 §5.3.3.6. */
const OutcomeCode = { ok: 0, auth: 1, temporary: 4 } as const;

/** The server's side of the negotiation of §5.3.2. */
export class SaslServer {
  readonly #writer: FrameWriter;
  readonly #mechanisms: readonly string[];
  #challenged = false;

  constructor(writer: FrameWriter, peer: Peer) {
    this.#writer = writer;
    this.#mechanisms = peer.certificate === undefined ? ["PLAIN", "ANONYMOUS"] : ["EXTERNAL", "PLAIN", "ANONYMOUS"];
  }

  offerMechanisms(): void {
    this.#writer.sasl(frames.sasl_mechanisms({ sasl_server_mechanisms: this.#mechanisms }));
  }

  /** Takes the client's next frame. */
  read(body: Cursor): Credentials | "challenged" | "invalid" {
    if (body.descriptor() !== (this.#challenged ? Descriptor.saslResponse : Descriptor.saslInit)) {
      throw decodeError("A SASL frame came out of turn");
    }
    const fields = body.list();
    const mechanism = this.#challenged ? "PLAIN" : mandatory(fields.text(), "mechanism");
    if (!this.#mechanisms.includes(mechanism)) return "invalid";
    // What ANONYMOUS and EXTERNAL send is a name that proves nothing. The core reads the certificate itself.
    if (mechanism !== "PLAIN") return {};
    const response = fields.binary();
    if (response?.length || this.#challenged) return readPlain(response?.toString() ?? "");
    this.#challenged = true;
    this.#writer.sasl(frames.sasl_challenge({ challenge: Buffer.alloc(0) }));
    return "challenged";
  }

  succeed(): void {
    this.#writer.sasl(frames.sasl_outcome({ code: OutcomeCode.ok }));
  }

  /** A client that is told `temporary` tries again, instead of concluding that its password is wrong. */
  fail(error: AmqpError | undefined): void {
    const code = error?.condition === "amqp:connection:forced" ? OutcomeCode.temporary : OutcomeCode.auth;
    this.#writer.sasl(frames.sasl_outcome({ code }));
  }
}

/** RFC 4616 §2: the identity to act as, the user and the password, with NULs between. Nobody may act as another. */
function readPlain(response: string): Credentials | "invalid" {
  const parts = response.split("\0");
  const [actAs, userName, password] = parts;
  if (parts.length !== 3 || (actAs !== "" && actAs !== userName)) return "invalid";
  return userName === "" ? {} : { userName, password };
}
