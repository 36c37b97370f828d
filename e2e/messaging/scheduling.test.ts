import { expect, test } from "vitest";
import { startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { freshQueue, freshTopic } from "../support/names.ts";
import { SharedBroker } from "../support/shared-broker.ts";
import { connectStomp, NOT_PERSISTENT, type StompClient, type StompMessage } from "../support/stomp.ts";

const broker = new SharedBroker();
const HOUR_MS = 3_600_000;
const MANAGEMENT = "/topic/ActiveMQ.Scheduler.Management";

/** A listing is soonest first and has no end mark, so a job that is later than all others serves as one. */
async function listJobs(client: StompClient): Promise<StompMessage[]> {
  const replyTo = freshQueue();
  await client.send(replyTo, replyTo, { AMQ_SCHEDULED_DELAY: 100_000 * HOUR_MS });
  const replies = await client.subscribe(replyTo);
  await client.send(MANAGEMENT, "", { AMQ_SCHEDULER_ACTION: "BROWSE", "reply-to": replyTo });
  const jobs = await replies.takeUntil((job) => job.text === replyTo);
  await client.send(MANAGEMENT, "", {
    AMQ_SCHEDULER_ACTION: "REMOVEALL",
    ACTION_START_TIME: Date.now() + 99_999 * HOUR_MS,
  });
  return jobs;
}

test.each([
  ["queue", freshQueue(), {}],
  ["topic", freshTopic(), NOT_PERSISTENT],
])("with no configuration, delayed messages reach a %s in the order of their times", async (_, destination, kind) => {
  const client = await broker.connect();
  const subscription = await client.subscribe(destination);
  const sentAt = Date.now();
  await Promise.all([
    client.send(destination, "never", { ...kind, AMQ_SCHEDULED_DELAY: HOUR_MS }),
    client.send(destination, "now", kind),
    client.send(destination, "later", { ...kind, AMQ_SCHEDULED_DELAY: 300, colour: "red" }),
  ]);
  expect(await subscription.texts(2)).toEqual(["now", "later"]);
  expect(Date.now() - sentAt).toBeGreaterThanOrEqual(300);
  expect(subscription.all[1].headers).toMatchObject({ scheduledJobId: expect.any(String), colour: "red" });
  expect(subscription.all[1].headers).not.toHaveProperty("AMQ_SCHEDULED_DELAY");
});

test("a repeat of 2 gives three deliveries of one job, each with its own id, and then the job is gone", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  const sentAt = Date.now();
  await client.send(queue, "tick", { AMQ_SCHEDULED_DELAY: 20, AMQ_SCHEDULED_PERIOD: 100, AMQ_SCHEDULED_REPEAT: 2 });
  const ticks = await (await client.subscribe(queue)).take(3);
  expect(Date.now() - sentAt).toBeGreaterThanOrEqual(220);
  expect(new Set(ticks.map(({ headers }) => headers.scheduledJobId)).size).toBe(1);
  expect(new Set(ticks.map(({ headers }) => headers["message-id"])).size).toBe(3);
  expect(texts(await listJobs(client))).not.toContain("tick");
});

test("a cron job runs when its time has come, and stays scheduled until it is cancelled", async () => {
  const [queue, today] = [freshQueue(), await startBroker()];
  const producer = await connectStomp(today.ports.stomp);
  const inDays = (days: number): number => new Date(Date.now() + days * 24 * HOUR_MS).getDay();
  await producer.send(queue, "in four days", { AMQ_SCHEDULED_CRON: `0 12 * * ${inDays(4)}` });
  await producer.send(queue, "hourly", { AMQ_SCHEDULED_CRON: "0 * * * *" });
  await today.stop();

  // Cron counts in minutes, so rather than wait, the broker starts again with its clock an hour ahead.
  const clockAhead = `const now = Date.now; Date.now = () => now() + ${HOUR_MS};`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(clockAhead)}` };
  const client = await connectStomp((await startBroker({ dataDirectory: today.dataDirectory, env })).ports.stomp);
  const { text, headers } = await (await client.subscribe(queue)).next();
  expect([text, texts(await listJobs(client))]).toEqual(["hourly", ["hourly", "in four days"]]);
  await client.send(MANAGEMENT, "", { AMQ_SCHEDULER_ACTION: "REMOVE", scheduledJobId: headers.scheduledJobId });
  expect(texts(await listJobs(client))).toEqual(["in four days"]);
});

test("a resent message that still has its old job id is judged by its own delay", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  const subscription = await client.subscribe(queue);
  await client.send(queue, "first", { AMQ_SCHEDULED_DELAY: 1 });
  const { scheduledJobId } = (await subscription.next()).headers;
  await client.send(queue, "much later", { scheduledJobId, AMQ_SCHEDULED_DELAY: HOUR_MS });
  await client.send(queue, "soon", { scheduledJobId, AMQ_SCHEDULED_DELAY: 50 });
  const next = await subscription.next();
  expect(next.text).toBe("soon");
  expect(next.headers.scheduledJobId).not.toBe(scheduledJobId);
});

test.each([
  { AMQ_SCHEDULED_DELAY: "soon" },
  { AMQ_SCHEDULED_DELAY: -5 },
  { AMQ_SCHEDULED_PERIOD: -5, AMQ_SCHEDULED_REPEAT: 1 },
  { AMQ_SCHEDULED_REPEAT: -1 },
  { AMQ_SCHEDULED_CRON: "every day" },
  { AMQ_SCHEDULED_CRON: "0 0 30 2 *" },
])("the schedule %j is an error, and nothing is delivered", async (headers) => {
  const queue = freshQueue();
  await expect((await broker.connect()).send(queue, "bad", headers)).rejects.toThrow(
    /schedul|cron|repeat|period|delay/i,
  );
  expect(await broker.held(queue)).toEqual([]);
});

test("a schedule in a transaction exists only after COMMIT", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  const [aborted, committed] = [await client.begin(), await client.begin()];
  await client.send(queue, "aborted", { ...aborted, AMQ_SCHEDULED_DELAY: 1 });
  await client.send(queue, "committed", { ...committed, AMQ_SCHEDULED_DELAY: 50 });
  await client.abort(aborted);
  await client.commit(committed);
  expect(await (await client.subscribe(queue)).texts(1)).toEqual(["committed"]);
});

test("jobs and cancellations survive kill -9, and a finished job does not run again", async () => {
  const [queue, before] = [freshQueue(), await broker.connect()];
  await before.send(MANAGEMENT, "", { AMQ_SCHEDULER_ACTION: "REMOVEALL" });
  await before.send(queue, "done", { AMQ_SCHEDULED_DELAY: 1 });
  await (await (await before.subscribe(queue, { ack: "client" })).next()).ack();
  await before.disconnect();
  const client = await broker.connect();
  await client.sendAll(queue, ["cancelled", "waiting"], { AMQ_SCHEDULED_DELAY: HOUR_MS });
  const [{ headers }] = (await listJobs(client)).filter((job) => job.text === "cancelled");
  await client.send(MANAGEMENT, "", { AMQ_SCHEDULER_ACTION: "REMOVE", scheduledJobId: headers.scheduledJobId });
  await client.send(queue, "due", { AMQ_SCHEDULED_DELAY: 300 });
  await broker.crash();

  const after = await broker.connect();
  expect(await (await after.subscribe(queue)).texts(1)).toEqual(["due"]);
  expect(texts(await listJobs(after))).toEqual(["waiting"]);
});

test("listing and cancelling can be confined to a span of time", async () => {
  const [queue, client] = [freshQueue(), await broker.connect()];
  await client.send(MANAGEMENT, "", { AMQ_SCHEDULER_ACTION: "REMOVEALL" });
  for (const hours of [1, 3, 5]) await client.send(queue, `${hours}h`, { AMQ_SCHEDULED_DELAY: hours * HOUR_MS });
  const span = { ACTION_START_TIME: Date.now() + 2 * HOUR_MS, ACTION_END_TIME: Date.now() + 4 * HOUR_MS };
  await client.send(MANAGEMENT, "", { AMQ_SCHEDULER_ACTION: "BROWSE", "reply-to": queue, ...span });
  expect(await (await client.subscribe(queue)).texts(1)).toEqual(["3h"]);
  await client.send(MANAGEMENT, "", { AMQ_SCHEDULER_ACTION: "REMOVEALL", ...span });
  expect(texts(await listJobs(client)).sort()).toEqual(["1h", "5h"]);
});
