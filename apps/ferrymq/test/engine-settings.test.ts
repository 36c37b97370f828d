import v8 from "node:v8";
import { expect, onTestFinished, test, vi } from "vitest";
import { tuneEngine } from "../src/engine-settings.ts";

vi.mock("../src/engine-threads.ts");

test("the limit on garbage starts in a large process, and stays while it only keeps that process from growing", () => {
  vi.useFakeTimers();
  const setFlags = vi.spyOn(v8, "setFlagsFromString").mockImplementation(() => {});
  const rss = vi.spyOn(process.memoryUsage, "rss");
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  tuneEngine();

  const flagsSetAt = (mebibytes) => {
    setFlags.mockClear();
    rss.mockReturnValue(mebibytes * 1024 * 1024);
    vi.advanceTimersByTime(1000);
    return setFlags.mock.calls.flat();
  };
  expect(flagsSetAt(300)).toEqual([]);
  expect(flagsSetAt(330)).toEqual(["--heap-growing-percent=40"]);
  expect(flagsSetAt(280)).toEqual([]);
  expect(flagsSetAt(200)).toEqual(["--heap-growing-percent=0"]);
});
