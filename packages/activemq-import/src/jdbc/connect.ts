import type { DatabaseConfig } from "@ferrymq/config";
import { connectOnce, type Session } from "@ferrymq/store-sql";

export function connect({ url, user = url.user, password = url.password }: DatabaseConfig): Promise<Session> {
  return connectOnce({ ...url, user, password });
}
