import type { ActiveMqTables } from "@ferrymq/config";
import { connectOnce, type Session } from "@ferrymq/store-sql";

export function connect({ database }: ActiveMqTables): Promise<Session> {
  const { url, user = url.user, password = url.password } = database;
  return connectOnce({ ...url, user, password });
}
