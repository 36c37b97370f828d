/** Jolokia answers 200 and puts the real status in the body, with the name of the exception that Java would throw. */
export class JmxError extends Error {
  readonly status: number;
  readonly type: string;

  constructor(status: number, type: string, message: string) {
    super(message);
    this.status = status;
    this.type = type;
  }
}

export function notFound(what: "Instance" | "Attribute", message: string): JmxError {
  return new JmxError(404, `javax.management.${what}NotFoundException`, message);
}

export function illegal(message: string): JmxError {
  return new JmxError(400, "java.lang.IllegalArgumentException", message);
}

export function unsupported(message: string): JmxError {
  return new JmxError(400, "java.lang.UnsupportedOperationException", message);
}
