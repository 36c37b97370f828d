import { Destination, Encoding, encodeContent, Message, Persistence, RefusalError } from "@ferrymq/commands";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { compileSelector } from "../src/index.ts";

function messageWith(properties, headers = {}, fields = {}) {
  return new Message({
    destination: Destination.named("queue", "orders"),
    persistence: Persistence.requested,
    timestamp: 1_900_000_000_000,
    ...encodeContent({ ...headers, properties: new Map(Object.entries(properties)) }, { kind: "none" }),
    ...fields,
  });
}

/** Tells unknown from false: only then does the negation fail too. */
function truthOf(text, message, convertStrings = false) {
  if (compileSelector(text, { convertStrings })(message, 0)) return true;
  return compileSelector(`NOT (${text})`, { convertStrings })(message, 0) ? false : null;
}

const long = (value) => ({ type: "long", value });

describe("on typed properties", () => {
  const message = messageWith({
    n: { type: "int", value: 7 },
    big: long(9007199254740993n),
    least: long(-(2n ** 63n)),
    f: { type: "float", value: Math.fround(1.1) },
    d: { type: "double", value: 2.5 },
    s: "it's",
    digits: "9",
    yes: true,
    blob: { type: "bytes", value: Buffer.from("x") },
    "a-b": "hyphen",
    größe: "L",
    path: "50%_😀\n",
  });

  test.each([
    ["n = 7 and d > 2 AnD yes", true],
    ["n = 7.0 AND n <> 8 AND n <= 7 AND n >= 7 AND n < 7.5", true],
    ["n = 0x7 AND n = 07 AND n = 7L AND n = 7. AND n = .7e1 AND n = 7d AND 010 = 8", true],
    ["0xFFFFFFFFFFFFFFFFL = -1", true],
    ["big = 9007199254740993", true],
    ["big = 9007199254740992", false],
    ["big - 1 = 9007199254740992 AND big % 2 = 1 AND big / 1 = big", true],
    ["least = -9223372036854775808 AND least - 1 = 9223372036854775807", true],
    ["f = 1.1f", true],
    ["f = 1.1", false],
    ["1 + 2 * 3 = n AND (1 + 2) * 3 = 9 AND 10 - 2 - 1 = n AND -n = -7 AND - -n = +n", true],
    ["n / 2 = 3.5 AND n / 0 > 1e300", true],
    ["n % 0 = 0", false],
    ["s = 'it''s' AND s + '!' = 'it''s!' AND s > 'a'", true],
    ["digits = 9", false],
    ["digits <> 9", false],
    ["digits * 2 = 18", null],
    ["missing = 1", null],
    ["missing <> 1", null],
    ["missing + 1 = 1", null],
    ["missing", null],
    ["s", null],
    ["N = 7", null],
    ["missing IS NULL AND blob IS NOT NULL AND __proto__ IS NULL", true],
    ["blob = blob", false],
    ["yes = TRUE AND yes <> false", true],
    ["NOT n = 8", true],
    ["FALSE AND FALSE OR TRUE", true],
    ["n BETWEEN 7 AND 8 AND n NOT BETWEEN 8 AND 9", true],
    ["n BETWEEN missing AND 8", null],
    ["n BETWEEN missing AND 6", false],
    ["s IN ('a', 'it''s') AND s NOT IN ('b') AND n IN (-1, 7.0)", true],
    ["missing NOT IN ('a')", null],
    ["s LIKE 'i_''%' AND s NOT LIKE 'i.*'", true],
    ["path LIKE '50!%!___' ESCAPE '!'", true],
    ["s LIKE 'it!%' ESCAPE '!'", false],
    ["missing LIKE '%'", null],
    ["n LIKE '7'", false],
    ["\"a-b\" = 'hyphen' AND größe = 'L'", true],
    ["s LIKE 'it%' = TRUE AND n > 8 <> yes", true],
    ["n /* seven */ = -- really\n 7", true],
  ])("%s is %s", (text, truth) => {
    expect(truthOf(text, message)).toBe(truth);
  });

  test("prefixes allow hyphens in names and conversion of strings", () => {
    const selector = compileSelector("convert_string_expressions:hyphenated_props:a-b = 'hyphen' AND digits = 9");
    expect(selector(message, 0)).toBe(true);
  });

  test("a blank selector matches everything", () => {
    expect(compileSelector(" \n")(message, 0)).toBe(true);
  });
});

describe("converting strings", () => {
  const message = messageWith({ w: "9", f: "1.5", big: "9007199254740993", on: "True", word: "abc", empty: "" });

  test.each([
    ["w = 9 AND w = '9' AND w > 8.5 AND 10 > w", true],
    ["f > 1 AND f BETWEEN 1 AND 2", true],
    ["w = '09'", false],
    ["big = 9007199254740992", false],
    ["w + 1 = 10 AND w * 2 = 18 AND -w = -9", true],
    ["w IN (8, 9) AND JMSPriority IN ('4')", true],
    ["on AND on = TRUE", true],
    ["word > 1 OR word = 1 OR word = FALSE OR empty = 0", false],
    ["word <> 1", true],
    ["word * 2 = 18", null],
  ])("%s is %s", (text, truth) => {
    expect(truthOf(text, message, true)).toBe(truth);
  });
});

describe("functions", () => {
  const message = messageWith({
    site: "eu-west-12",
    tags: "red, green,,blue,,",
    n: long(42n),
    whole: { type: "double", value: 2 },
    sizes: { type: "list", value: ["S", long(7n)] },
    pattern: "^eu-",
    broken: "(",
  });

  test.each([
    ["REGEX('west', site) AND regex('^EU-\\w+-\\d{1,3}$', REPLACE(site, 'eu', 'EU'))", true],
    ["REGEX('^west', site)", false],
    ["REGEX('(?i)^\\u0045U', site) AND REGEX('(?<=eu-)west', site) AND REGEX('\\Q-\\E', site)", true],
    ["REGEX('^4', n) AND REGEX('^2\\.0$', whole) AND REGEX(pattern, site)", true],
    ["REGEX('', missing) OR REGEX(missing, site)", false],
    ["REGEX(broken, site)", null],
    ["REPLACE(site, '(\\w+)-(\\w+)-', '$2.$1\\$') = 'west.eu$12'", true],
    ["REPLACE(site, 'x*', '.') LIKE '.e.u.-%2.'", true],
    ["REPLACE(site, 'eu', '$3') = ''", null],
    ["REPLACE(missing, 'a', 'b') IS NULL AND REPLACE(n, '4', '5') IS NULL", true],
    ["INLIST(SPLIT(tags, ', ?'), 'green') AND INLIST(SPLIT(tags, ','), '')", true],
    ["INLIST(SPLIT(tags, ','), 'green')", false],
    ["INLIST(SPLIT(site, '-', 2), 'west-12') AND SPLIT(site, '-') IS NOT NULL", true],
    ["INLIST(SPLIT(missing, ','), 'a')", null],
    ["INLIST(MAKELIST(1, n, 'x'), 42) AND INLIST(sizes, 7) AND INLIST(sizes, 'S')", true],
    ["INLIST(MAKELIST('42'), n) OR INLIST(sizes, missing)", false],
    ["INLIST(site, 'eu')", null],
  ])("%s is %s", (text, truth) => {
    expect(truthOf(text, message)).toBe(truth);
  });

  test("INLIST converts strings where = does", () => {
    expect(truthOf("INLIST(SPLIT(site, '-'), 12)", message, true)).toBe(true);
  });
});

test("JMS identifiers read the message, its headers and what the broker added", () => {
  const headers = { correlationId: Buffer.from("c"), type: "t", replyTo: Destination.named("topic", "r") };
  const details = {
    groupId: "g",
    groupSequence: 2,
    user: "ann",
    producerId: "ID:p",
    producerSequence: 5,
    deadLetterCause: "expired",
    originalExpiration: 12,
    scheduledJobId: "job",
  };
  const message = messageWith({ JMSXUserID: "forged" }, headers, { priority: 6, expiration: 99, details });
  for (const text of [
    "JMSDeliveryMode = 'PERSISTENT' AND JMSPriority = 6 AND JMSTimestamp = 1900000000000 AND JMSExpiration = 99",
    "JMSMessageID = 'ID:p:5' AND JMSCorrelationID = 'c' AND JMSType = 't'",
    "JMSReplyTo = 'topic://r' AND JMSDestination = 'queue://orders'",
    "JMSRedelivered AND JMSXDeliveryCount = 3",
    "JMSXGroupID = 'g' AND JMSXGroupSeq = 2 AND JMSXUserID = 'ann'",
    "dlqDeliveryFailureCause LIKE 'exp%' AND originalExpiration = 12 AND scheduledJobId = 'job'",
  ]) {
    expect(compileSelector(text)(message, 2), text).toBe(true);
  }
});

test("a correlation id that is bytes is spelt as a JMS consumer sees it", () => {
  const message = messageWith({}, { correlationId: Buffer.of(0xff, 0) });
  expect(truthOf("JMSCorrelationID = 'AMQP_BINARY:FF00'", message)).toBe(true);
});

test.each([
  ["order-7", "ID:AMQP_NO_PREFIX:order-7"],
  ["AMQP_ULONG:42", "ID:AMQP_ULONG:42"],
])("the id %s is found as each protocol shows it", (sent, shownToJava) => {
  const message = messageWith({ order: sent }, { messageId: sent, correlationId: sent });
  Object.assign(message, { origin: "store", originSequence: 9 });

  for (const id of [sent, shownToJava, message.id]) {
    expect(truthOf(`JMSMessageID = '${id}' AND order = '${sent}'`, message), id).toBe(true);
    expect(truthOf(`JMSMessageID NOT IN ('other', '${id}')`, message), id).toBe(false);
  }
  for (const id of [sent, shownToJava]) expect(truthOf(`JMSCorrelationID = '${id}'`, message), id).toBe(true);
  expect(truthOf("JMSMessageID = 'other' OR JMSCorrelationID = 'other'", message)).toBe(false);
});

test.each([
  "JMSCorrelationID = 'order-7' AND shown = 'ID:AMQP_NO_PREFIX:order-7'",
  "JMSMessageID IN ('order-7') AND 'ID:AMQP_NO_PREFIX:order-7' = JMSMessageID",
  "JMSCorrelationID LIKE 'order-%' AND JMSCorrelationID = 'ID:AMQP_NO_PREFIX:order-7'",
  "JMSCorrelationID = sent AND shown = 'ID:AMQP_NO_PREFIX:order-7'",
  "NOT (JMSMessageID <> 'order-7' OR JMSMessageID <> 'ID:AMQP_NO_PREFIX:order-7')",
])("one term's spelling of an id does not change another's: %s", (selector) => {
  const properties = { sent: "order-7", shown: "ID:AMQP_NO_PREFIX:order-7" };
  const message = messageWith(properties, { messageId: "order-7", correlationId: "order-7" });
  expect(truthOf(selector, message)).toBe(true);
});

test("a message whose headers cannot be decoded does not match", () => {
  const message = messageWith({}, {}, { encoding: Encoding.shared, head: Buffer.from("{") });
  expect(compileSelector("a IS NULL")(message, 0)).toBe(false);
});

test.each([
  ["a =", "position 4: expected a value, but found the end"],
  ["a = 'x", "position 5: this ' is never closed"],
  ["a != 1", "position 3: write <>"],
  ["a = 1 b", "position 7: expected an operator"],
  ["(a = 1", "position 7: expected )"],
  ["1 + 1", "position 1: expected a condition"],
  ["a AND 'x'", "position 7: expected a condition"],
  ["a > TRUE", "position 5: expected a number or a string"],
  ["'x' * 2 = 1", "position 1: expected a number"],
  ["a = NULL", "position 5: test for NULL with IS NULL"],
  ["a IN ()", "position 7: expected a value"],
  ["a IN (b)", "position 7: an IN list may hold only literals"],
  ["a LIKE 'x' ESCAPE 'ab'", "position 19: ESCAPE takes exactly one"],
  ["a = 9223372036854775808", "position 5: this number does not fit"],
  ["a = 09", "position 5: a number that starts with 0 is octal"],
  ["a = 1.5L", "position 5: this number is malformed"],
  ["a /* b", "position 3: this comment is never closed"],
  ["XPATH '//a'", "position 1: XPATH and XQUERY are not supported"],
  ["UPPER(a) = 'A'", "position 1: the functions are REGEX, REPLACE"],
  ["a AND REGEX('a')", "position 7: write REGEX(pattern, value)"],
  ["SPLIT(a, ',')", "position 1: expected a condition, but found a list"],
  ["INLIST('a', b)", "position 8: expected a list"],
  ["REGEX('(', a)", "position 1: error parsing regexp: missing closing )"],
  ["REGEX('^(?!test)', a)", "no look-ahead or back references"],
  ["REGEX('(a)\\1', a)", "no look-ahead or back references"],
  ["REGEX('[a-z&&[^b]]', a)", "&& in a character class"],
])("%s is refused, with the position", (text, problem) => {
  expect(() => compileSelector(text)).toThrow(problem);
});

describe("limits", () => {
  const message = messageWith({ n: long(4999n), s: "v4999", text: "a".repeat(100_000) });
  const numbers = Array.from({ length: 5000 }, (_, index) => index);

  test("long flat chains and lists work", () => {
    expect(truthOf(numbers.map((n) => `n = ${n}`).join(" OR "), message)).toBe(true);
    expect(truthOf(`s IN (${numbers.map((n) => `'v${n}'`)})`, message)).toBe(true);
    expect(truthOf(`${numbers.map(() => "1").join("+")} = n + 1`, message)).toBe(true);
  });

  test("nesting and length are bounded", () => {
    expect(compileSelector(`${"(".repeat(200)}n > 0${")".repeat(200)}`)(message, 0)).toBe(true);
    for (const opening of ["(", "NOT ", "- "]) {
      expect(() => compileSelector(`${opening.repeat(20_000)}n`)).toThrow("nest at most 200");
    }
    expect(() => compileSelector(" ".repeat(300_000))).toThrow("at most 262144 characters");
    expect(() => compileSelector(`s LIKE '${"_".repeat(4097)}'`)).toThrow("at most 4096 characters");
  });

  test("a LIKE that would make a backtracking matcher run for ever is answered", () => {
    expect(truthOf(`text LIKE '${"%a_".repeat(1000)}%b'`, message)).toBe(false);
    expect(truthOf(`text LIKE '%${"_".repeat(4000)}b%'`, message)).toBe(null);
  });

  test("a REGEX that would make a backtracking matcher run for ever is answered", () => {
    expect(truthOf("REGEX('^(a+)+[bc]', text)", message)).toBe(false);
  });

  test("the functions of one selector share the steps that it may take on each message", () => {
    const search = "REGEX('^[ab]{12}', text)";
    const once = compileSelector(search);
    expect([once(message, 0), once(message, 0)]).toEqual([true, true]);
    expect(truthOf(`${search} AND ${search}`, message)).toBe(null);
    expect(truthOf(`${search} AND ${search} OR n = 4999`, message)).toBe(true);
  });

  test("a long list is split, but searches that each read the whole text are cut short", () => {
    const listed = messageWith({ list: numbers.join(","), text: "a".repeat(10_000) });
    expect(truthOf("INLIST(SPLIT(list, ','), '4999')", listed)).toBe(true);
    expect(truthOf("INLIST(SPLIT(text, 'a*b|a'), '')", listed)).toBe(null);
    expect(truthOf("REPLACE(text, 'a', text) IS NULL", listed)).toBe(true);
  });

  test("patterns are bounded, with their repeats written out", () => {
    const many = Array(5)
      .fill(`REGEX('${"a".repeat(1000)}', s)`)
      .join(" OR ");
    for (const text of [many, `REGEX('${"a{1000}".repeat(21)}', s)`, `REGEX('(${"a".repeat(20)}){1000}', s)`]) {
      expect(() => compileSelector(text)).toThrow("regular expressions may have 4096 characters");
    }
    const patterns = messageWith({ fits: "a".repeat(256), over: "a".repeat(257) });
    expect([truthOf("REGEX(fits, over)", patterns), truthOf("REGEX(over, over)", patterns)]).toEqual([true, null]);
  });

  test("the LIKEs of one selector share the comparisons that it may make", () => {
    const like = `text LIKE '%${"a".repeat(2000)}%'`;
    expect(truthOf(like, message)).toBe(true);
    expect(truthOf(`${like} AND ${like}`, message)).toBe(null);
  });

  test("the comparisons of one selector share the characters that it may read", () => {
    const alike = messageWith({ a: "x".repeat(2 ** 18), b: "x".repeat(2 ** 18) });
    const comparing = (count) => Array(count).fill("a = b").join(" AND ");
    expect([truthOf(comparing(1024), alike), truthOf(comparing(1025), alike)]).toEqual([true, null]);
    expect(truthOf(`${comparing(1025)} OR a > 'w'`, alike)).toBe(true);
  });

  test("a name is read once for each message, however often it occurs", () => {
    const selector = compileSelector(numbers.map((n) => `n = ${n}`).join(" OR "));
    const others = [messageWith({ n: long(4999n) }), messageWith({ n: long(5000n) })];
    const reads = others.map(({ headers }) => vi.spyOn(headers.properties, "get"));

    expect(others.map((each) => selector(each, 0))).toEqual([true, false]);
    expect(reads.map(({ mock }) => mock.calls.length)).toEqual([1, 1]);
  });

  test("a string that + makes may have 65,536 characters", () => {
    const halves = messageWith({ half: "a".repeat(32_768) });
    expect([truthOf("half + half > 'a'", halves), truthOf("half + half + 'a' > 'a'", halves)]).toEqual([true, null]);
  });
});

describe("for any input", () => {
  const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });

  test("LIKE agrees with a backtracking matcher", () => {
    fc.assert(
      fc.property(textOf("a", "b", "😀", "%", "%", "_"), textOf("a", "b", "😀"), (pattern, text) => {
        const model = new RegExp(`^${pattern.replaceAll("%", ".*").replaceAll("_", ".")}$`, "u");
        expect(truthOf(`s LIKE '${pattern}'`, messageWith({ s: text }))).toBe(model.test(text));
      }),
      { numRuns: 2000 },
    );
  });

  test("AND, OR and NOT follow three-valued logic", () => {
    // With unknown as one half, AND is the minimum and OR the maximum.
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 5 },
        fc.constantFrom(["TRUE", 1], ["FALSE", 0], ["missing", 0.5]),
        tie("tree").map(([text, value]) => [`NOT ${text}`, 1 - value]),
        fc.tuple(tie("tree"), tie("tree")).map(([a, b]) => [`(${a[0]} AND ${b[0]})`, Math.min(a[1], b[1])]),
        fc.tuple(tie("tree"), tie("tree")).map(([a, b]) => [`(${a[0]} OR ${b[0]})`, Math.max(a[1], b[1])]),
      ),
    }));
    fc.assert(
      fc.property(tree, ([text, value]) => {
        expect(truthOf(text, messageWith({}))).toBe(value === 0.5 ? null : value === 1);
      }),
    );
  });

  test("neighbouring longs are told apart", () => {
    fc.assert(
      fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n - 2n), (n) => {
        expect(truthOf(`n = ${n} AND n < ${n + 1n}`, messageWith({ n: long(n) }))).toBe(true);
      }),
    );
  });

  test("text either compiles or is refused as a selector", () => {
    const words =
      "a 'x' ' \" 1 0x 1e 2.5f ( ) , = <> < + - * / % NOT AND OR IN IS NULL LIKE ESCAPE BETWEEN TRUE REGEX( INLIST( SPLIT(";
    const soup = fc.array(fc.constantFrom(...words.split(" ")), { maxLength: 7 }).map((parts) => parts.join(" "));
    fc.assert(
      fc.property(fc.oneof(soup, fc.string({ unit: "binary" })), (text) => {
        try {
          return typeof compileSelector(text)(messageWith({ a: "x" }), 0) === "boolean";
        } catch (error) {
          return error instanceof RefusalError && error.reason === "invalid-selector";
        }
      }),
      { numRuns: 3000 },
    );
  });
});
