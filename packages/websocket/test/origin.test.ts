import { expect, test } from "vitest";
import { allowsOrigin, headersForLogin } from "../src/handshake.ts";

const OPEN = {};
const LOGINS = { requiresLogin: () => true };
const LISTED = { allowedOrigins: ["HTTPS://App.Example.com:443/", "capacitor://app"] };

test.each([
  [true, undefined, OPEN],
  [true, "http://localhost:3000", OPEN],
  [true, "http://app.localhost", OPEN],
  [true, "https://127.0.0.1:8161", OPEN],
  [true, "http://[::1]:3000", OPEN],
  [false, "https://example.com", OPEN],
  [false, "http://localhost.example.com", OPEN],
  [false, "http://127.0.0.1.example.com", OPEN],
  [false, "null", OPEN],
  [false, "", OPEN],
  [true, "https://example.com", LOGINS],
  [true, "https://app.example.com", LISTED],
  [true, "capacitor://app", LISTED],
  [false, "other://app", LISTED],
  [false, "null", LISTED],
  [false, "http://app.example.com", LISTED],
  [false, "https://app.example.com:8443", LISTED],
  [false, "https://example.com", { ...LOGINS, ...LISTED }],
  [true, "null", { allowedOrigins: ["null"] }],
  [true, "https://example.com", { allowedOrigins: ["*"] }],
])("it is %s that origin %j may connect under %j", (allowed, origin, settings) => {
  expect(allowsOrigin(settings, origin, false)).toBe(allowed);
});

test.each([
  [true, undefined, LOGINS],
  [true, "http://localhost:3000", LOGINS],
  [true, "https://mq.example.com", LOGINS],
  [true, "https://app.example.com", LISTED],
  [false, "https://mq.example.com:8443", LOGINS],
  [false, "https://example.com", LOGINS],
  [false, "null", LOGINS],
  [false, "https://example.com", { allowedOrigins: ["*"] }],
])("it is %s that a login from origin %j sees the browser's credentials under %j", (isSeen, origin, settings) => {
  const others = { origin, host: "mq.example.com" };
  const all = { ...others, cookie: "session=1", authorization: "Basic YTpi" };

  expect(headersForLogin(settings, all)).toEqual(isSeen ? all : others);
});
