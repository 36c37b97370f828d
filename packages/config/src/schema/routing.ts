import { DEFAULT_SETTINGS } from "@ferrymq/core/settings";
import { compileSelector } from "@ferrymq/selector";
import { z } from "zod";
import { destinationName, exactlyOneOf, flag, patterns, text, textOrEmpty } from "./values.ts";

const queueOrTopic = {
  queue: destinationName("queue").optional().describe("A queue's name."),
  topic: destinationName("topic").optional().describe("A topic's name."),
};

export const destination = z.strictObject(queueOrTopic).check(exactlyOneOf("queue", "topic"));

export const DEFAULT_VIRTUAL_TOPIC = DEFAULT_SETTINGS.virtualTopics[0];

export const virtualTopic = z.strictObject({
  name: patterns("topic").prefault(">").describe("The topics whose messages are copied."),
  prefix: textOrEmpty
    .prefault(DEFAULT_VIRTUAL_TOPIC.prefix)
    .describe("Goes before the topic's name in the names of the queues."),
  postfix: textOrEmpty.prefault(DEFAULT_VIRTUAL_TOPIC.postfix).describe("Goes after it."),
  selectorAware: flag
    .prefault(DEFAULT_VIRTUAL_TOPIC.selectorAware)
    .describe("Copy only what a selector of the queue's present consumers wants."),
});

const selector = text.check(({ value, issues }) => {
  try {
    compileSelector(value, { convertStrings: true });
  } catch (error) {
    issues.push({ code: "custom", message: (error as Error).message, input: value });
  }
});

const forwardTarget = z
  .strictObject({ ...queueOrTopic, selector: selector.optional().describe("Forward only the messages that match.") })
  .check(exactlyOneOf("queue", "topic"));

export const compositeDestination = z
  .strictObject({
    queue: patterns("queue").optional().describe("The queues whose messages are forwarded."),
    topic: patterns("topic").optional().describe("The topics whose messages are forwarded."),
    forwardOnly: flag.prefault(true).describe("Keep no copy in the destination itself."),
    sendWhenNotMatched: flag.prefault(false).describe("Instead: keep exactly the messages that are forwarded nowhere."),
    forwardTo: z.array(forwardTarget).min(1).describe("Each gets a copy."),
  })
  .check(exactlyOneOf("queue", "topic"));
