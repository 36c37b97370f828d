import { isProof, LinkError, newNonce, prove } from "@ferrymq/broker-wire";
import { RefusalError } from "@ferrymq/commands";
import type { Applicant, LinkGuard } from "../settings.ts";
import { type Frame, type Hello, LINK_VERSION, type Welcome } from "../wire/frames.ts";
import type { FramedConnection, FrameHandler } from "./framed-connection.ts";

/** What each side signs. It names the dialled address, so a stranger who announces itself cannot pass our proof on to a real broker. */
function statement(side: "dialling" | "accepting", hello: Hello, challenge: string): string {
  return JSON.stringify([side, hello.brokerId, hello.dialledUrl, hello.nonce, challenge]);
}

export interface DiallingOutcome {
  onWelcome(welcome: Welcome): void;
  onFailed(message: string, isSelf: boolean): void;
}

export class DiallingHandshake implements FrameHandler {
  readonly #connection: FramedConnection;
  readonly #hello: Hello;
  readonly #secret: string | undefined;
  readonly #outcome: DiallingOutcome;
  #challenge: string | undefined;
  #isSelf = false;

  constructor(
    connection: FramedConnection,
    hello: Omit<Hello, "type" | "version" | "nonce">,
    secret: string | undefined,
    outcome: DiallingOutcome,
  ) {
    this.#connection = connection;
    this.#hello = {
      type: "hello",
      version: LINK_VERSION,
      ...hello,
      nonce: secret === undefined ? undefined : newNonce(),
    };
    this.#secret = secret;
    this.#outcome = outcome;
    connection.send(this.#hello);
  }

  onFrame(frame: Frame): void {
    const secret = this.#secret;
    if (frame.type === "refused") {
      this.#isSelf = frame.isSelf;
      this.#connection.close(`The peer refused the link: ${frame.message}`);
    } else if (frame.type === "challenge" && secret !== undefined && this.#challenge === undefined) {
      this.#challenge = frame.nonce;
      this.#connection.send({
        type: "proof",
        proof: prove(secret, statement("dialling", this.#hello, this.#challenge)),
      });
    } else if (frame.type !== "welcome" || frame.brokerId === this.#hello.brokerId) {
      throw new LinkError(`A ${frame.type} frame is out of place`);
    } else if (
      secret !== undefined &&
      !isProof(frame.proof, secret, statement("accepting", this.#hello, this.#challenge ?? ""))
    ) {
      this.#connection.close("The peer did not prove that it knows the shared secret");
    } else {
      this.#outcome.onWelcome(frame);
    }
  }

  onClosed(cause: string): void {
    this.#outcome.onFailed(cause, this.#isSelf);
  }
}

export interface Acceptor {
  readonly brokerId: string;
  readonly brokerName: string;
  readonly guard: LinkGuard;
  /** The welcome has been sent. May throw if the hello makes no sense. */
  onAdmitted(hello: Hello, applicant: Applicant): void;
  onRefused(message: string): void;
}

export class AcceptingHandshake implements FrameHandler {
  readonly #connection: FramedConnection;
  readonly #acceptor: Acceptor;
  #state: { at: "hello" } | { at: "proof"; hello: Hello; secret: string; challenge: string } | { at: "guard" } = {
    at: "hello",
  };

  constructor(connection: FramedConnection, acceptor: Acceptor) {
    this.#connection = connection;
    this.#acceptor = acceptor;
  }

  onFrame(frame: Frame): void {
    const state = this.#state;
    if (state.at === "hello" && frame.type === "hello") {
      this.#onHello(frame);
    } else if (state.at === "hello" && frame.type === "foreign-hello") {
      this.#refuse(`This broker speaks version ${LINK_VERSION} of the link protocol, not ${frame.version}`);
    } else if (state.at !== "proof" || frame.type !== "proof") {
      throw new LinkError(`A ${frame.type} frame is out of place`);
    } else if (isProof(frame.proof, state.secret, statement("dialling", state.hello, state.challenge))) {
      void this.#askGuard(state.hello, prove(state.secret, statement("accepting", state.hello, state.challenge)));
    } else {
      this.#refuse("The two brokers do not have the same shared secret");
    }
  }

  onClosed(): void {}

  #onHello(hello: Hello): void {
    if (hello.brokerId === this.#acceptor.brokerId) {
      this.#refuse("That address is this broker's own, or of one with a copy of its store", true);
      return;
    }
    if (hello.nonce === undefined) {
      void this.#askGuard(hello, undefined);
      return;
    }
    const secret = this.#acceptor.guard.secretFor(hello.dialledUrl);
    if (secret === undefined) {
      this.#refuse("This broker has no shared secret for the address that was dialled");
      return;
    }
    this.#state = { at: "proof", hello, secret, challenge: newNonce() };
    this.#connection.send({ type: "challenge", nonce: this.#state.challenge });
  }

  async #askGuard(hello: Hello, proof: string | undefined): Promise<void> {
    const { brokerId, brokerName, guard } = this.#acceptor;
    const applicant = {
      credentials: hello.credentials,
      peer: this.#connection.peer,
      hasProvedSecret: proof !== undefined,
    };
    this.#state = { at: "guard" };
    try {
      await guard.admit(applicant);
      if (this.#connection.isClosed) return;
      this.#connection.send({ type: "welcome", brokerId, brokerName, proof });
      this.#acceptor.onAdmitted(hello, applicant);
    } catch (error) {
      this.#refuse(
        error instanceof RefusalError ? error.message : `The link could not be set up: ${(error as Error).message}`,
      );
    }
  }

  #refuse(message: string, isSelf = false): void {
    this.#connection.send({ type: "refused", message, isSelf });
    this.#connection.close(message);
    if (!isSelf) this.#acceptor.onRefused(message);
  }
}
