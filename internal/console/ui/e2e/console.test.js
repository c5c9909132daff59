import { describe, test } from "node:test";
import { editing } from "./editing.js";
import { skip } from "./rig.js";
import { walkThrough } from "./walkthrough.js";

// They mostly wait, and each has a server of its own.
describe("the console", { skip, concurrency: true, timeout: 600_000 }, () => {
  test("a newcomer's walk through it", walkThrough);
  test("editing a running function", editing);
});
