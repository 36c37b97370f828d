import v8 from "node:v8";
import { expect, onTestFinished, test, vi } from "vitest";
import { tuneEngine } from "../src/engine-settings.ts";

vi.mock("../src/engine-threads.ts");

/** The result lets a second pass in a process of that size and load, and gives the flags that were set meanwhile. */
function tunedEngine() {
  const use = vi.spyOn(performance, "eventLoopUtilization");
  vi.useFakeTimers({ toFake: ["setInterval"] });
  const setFlags = vi.spyOn(v8, "setFlagsFromString").mockImplementation(() => {});
  const rss = vi.spyOn(process.memoryUsage, "rss");
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  tuneEngine();
  return (mebibytes, utilization = 1) => {
    setFlags.mockClear();
    rss.mockReturnValue(mebibytes * 1024 * 1024);
    use.mockReturnValue({ utilization });
    vi.advanceTimersByTime(1000);
    return setFlags.mock.calls.flat();
  };
}

test("the limit on garbage starts in a large process, and stays while it only keeps that process from growing", () => {
  const flagsSetAt = tunedEngine();
  expect(flagsSetAt(300)).toEqual([]);
  expect(flagsSetAt(330)).toEqual(["--heap-growing-percent=40"]);
  expect(flagsSetAt(280)).toEqual([]);
  expect(flagsSetAt(200)).toEqual(["--heap-growing-percent=0"]);
});

test("under a light load the heap may double between full collections, unless the process is large", () => {
  const flagsSetAt = tunedEngine();
  expect(flagsSetAt(200, 0.4)).toEqual(["--heap-growing-percent=100"]);
  expect(flagsSetAt(200, 0.9)).toEqual(["--heap-growing-percent=0"]);
  expect(flagsSetAt(330, 0.4)).toEqual(["--heap-growing-percent=40"]);
});
