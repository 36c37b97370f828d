// Vitest runs this before each test file. A module that a file imports may have been loaded for an earlier one.
import { afterAll } from "vitest";
import { cleanUp } from "./cleanup.ts";

afterAll(cleanUp);
