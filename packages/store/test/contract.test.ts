import { join } from "node:path";
import { SILENT_LOG } from "@ferrymq/commands/testing";
import { temporaryDirectory } from "../../../test-support/files.ts";
import { Journal, MemoryStore, Spill } from "../src/index.ts";
import { describeStoreContract } from "./contract-suite.ts";

describeStoreContract("The memory store", {
  durable: true,
  newMedium: () => {
    const store = new MemoryStore();
    return () => store;
  },
});

const onDisk = (Kind, segmentBytes?) => () => {
  const directory = join(temporaryDirectory(), "not", "yet", "made");
  return () => new Kind({ directory, log: SILENT_LOG, segmentBytes });
};

describeStoreContract("The journal", { durable: true, newMedium: onDisk(Journal) });
describeStoreContract("The journal with tiny segments", { durable: true, newMedium: onDisk(Journal, 1024) });
describeStoreContract("The spill area", { durable: false, newMedium: onDisk(Spill) });
describeStoreContract("The spill area with tiny segments", { durable: false, newMedium: onDisk(Spill, 1024) });
