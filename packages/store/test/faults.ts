/** Those of the simulated disk, and a disk that fills up. */
export const FAULTS = ["power-cut", "kill", "failed-sync", "full-disk"];

export function canStrike(fault, action) {
  if (fault === "failed-sync") return action === "sync" || action === "syncDirectory";
  return fault !== "full-disk" || action === "write";
}

/** For `faultAt`: the fault, at this step among those that it can strike. `struck` gathers where, such as "sync .log". */
export function faultAtStep(stepNumber, fault, struck = new Set()) {
  let steps = 0;
  return ({ action, path }) => {
    if (!canStrike(fault, action) || ++steps !== stepNumber) return undefined;
    struck.add(`${action} ${path.replace(/.*\/\d*/, "")}`);
    return fault;
  };
}

/** Wraps a disk so that syncing a file with this ending does nothing. */
export const withoutSyncOf = (ending) => (disk) => ({
  ...disk,
  async open(path, mode) {
    const file = await disk.open(path, mode);
    return path.endsWith(ending) ? { ...file, async sync() {} } : file;
  },
});
