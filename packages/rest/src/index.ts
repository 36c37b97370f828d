export { RestAdapter } from "./adapter.ts";
export { type Exchange, type HttpResponse, isRestPath, statusFor } from "./exchange.ts";
export { RequestClient } from "./request-client.ts";
