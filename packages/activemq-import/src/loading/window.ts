/** Keeps work under way without waiting for each piece, up to a total weight. The first failure fails all that follows. */
export class Window {
  readonly #limit: number;
  #weight = 0;
  #failure: { readonly error: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Wait for `room` before adding more. */
  get isFull(): boolean {
    return this.#weight >= this.#limit || this.#failure !== undefined;
  }

  /** The weight must be above 0. */
  add(work: Promise<unknown>, weight: number): void {
    const release = (): void => {
      this.#weight -= weight;
      this.#wake?.();
    };
    this.#weight += weight;
    work.then(release, (error) => {
      this.#failure ??= { error };
      release();
    });
  }

  room(): Promise<void> {
    return this.#untilAtMost(this.#limit / 2);
  }

  drained(): Promise<void> {
    return this.#untilAtMost(0);
  }

  async #untilAtMost(weight: number): Promise<void> {
    while (this.#weight > weight && this.#failure === undefined) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    if (this.#failure !== undefined) throw this.#failure.error;
  }
}
