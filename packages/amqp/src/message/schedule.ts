import { type Schedule, scheduleIfAny, type ValueMap, valueToText } from "@ferrymq/commands";
import { AmqpError } from "../errors.ts";
import { Annotation, Property } from "./names.ts";

/** Reads a schedule from a sender's annotations, or from the properties that JMS and STOMP clients use. */
export function readSchedule(instructions: ValueMap, now: number): Schedule | undefined {
  const text = (...names: string[]): string | undefined => {
    const values = names.map((name) => instructions.get(name) ?? null).filter((value) => value !== null);
    const texts = new Set(values.map(valueToText));
    if (texts.size > 1) throw invalid(`${names.join(" and ")} contradict each other`);
    return [...texts][0];
  };
  const whole = (...names: string[]): number | undefined => {
    const digits = text(...names);
    if (digits === undefined) return undefined;
    if (!/^-?\d{1,15}$/.test(digits)) throw invalid(`${names.join(" or ")} must be a whole number`);
    return Number(digits);
  };

  let delay = whole(Annotation.deliveryDelay, Property.delay);
  const time = whole(Annotation.deliveryTime);
  // A message that was received and sent on still has its old delivery time, so a past time is ignored.
  if (time !== undefined && time > now) {
    if (delay !== undefined) throw invalid(`A message cannot have both ${Annotation.deliveryTime} and a delay`);
    delay = time - now;
  }
  return scheduleIfAny({
    delay,
    period: whole(Annotation.deliveryPeriod, Property.period),
    repeat: whole(Annotation.deliveryRepeat, Property.repeat),
    cron: text(Annotation.deliveryCron, Property.cron),
  });
}

function invalid(description: string): AmqpError {
  return new AmqpError("amqp:invalid-field", description);
}
