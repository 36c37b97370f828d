export * from "./authenticator.ts";
export * from "./authorizer.ts";
export * from "./loopback.ts";
export * from "./password-hash.ts";
export { subjectExpression, UserDirectory } from "./user-directory.ts";
