export type { Role } from "./api/models.ts";
export { isConsolePage } from "./console-files.ts";
export type * from "./host.ts";
export { AdminServer, isHealthCheck } from "./server.ts";
