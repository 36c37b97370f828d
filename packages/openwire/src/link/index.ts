export { type AcceptedConnector, type Admit, acceptLink } from "./accepting.ts";
export { dialLink } from "./dialling.ts";
export type { LinkHost, LinkTerms } from "./host.ts";
