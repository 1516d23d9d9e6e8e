// Drives `stdb dap` with Microsoft's client. test_dap_client.py runs it: node client.js STDB PROGRAM
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const [stdb, program] = process.argv.slice(2);
const lines = fs.readFileSync(program, "utf8").split("\n");
const at = (marker) => ({ path: program, line: 1 + lines.findIndex((line) => line.endsWith(`# ${marker}`)) });

const scenarios = {
  async "runs to the end"(client) {
    await Promise.all([
      client.configurationSequence(),
      client.launch({ program }),
      client.assertOutput("stdout", "served 42"),
      client.waitForEvent("terminated"),
    ]);
  },

  async "stops on entry"(client) {
    await Promise.all([
      client.configurationSequence(),
      client.launch({ program, stopOnEntry: true }),
      client.assertStoppedLocation("entry", at("first")),
    ]);
  },

  async "looks, assigns and steps both ways"(client) {
    await client.hitBreakpoint({ program }, at("ring"));
    const [main, clerk] = (await client.threadsRequest()).body.threads;
    assert.match(clerk.name, /^<0\.2\.0> clerk \(waits for /);
    const [spilled] = (await client.stackTraceRequest({ threadId: clerk.id })).body.stackFrames;
    assert.equal(spilled.line, at("clerk waits").line);
    const [{ variablesReference }] = (await client.scopesRequest({ frameId: spilled.id })).body.scopes;
    const { variables } = (await client.variablesRequest({ variablesReference })).body;
    assert.equal(variables.find(({ name }) => name === "name").value, "'Zoë'");
    await client.setVariableRequest({ variablesReference, name: "name", value: "'Ada'" });
    const watch = await client.evaluateRequest({ expression: "name", frameId: spilled.id, context: "watch" });
    assert.equal(watch.body.result, "'Ada'");
    await assert.rejects(client.evaluateRequest({ expression: "missing", context: "repl" }), /NameError/);

    const move = (request, reason, marker) =>
      Promise.all([client.assertStoppedLocation(reason, at(marker)), client[request]({ threadId: main.id })]);
    await move("nextRequest", "step", "last");
    await move("stepBackRequest", "breakpoint", "ring");
    await client.setFunctionBreakpointsRequest({ breakpoints: [{ name: "clerk" }, { name: "double" }] });
    await move("continueRequest", "function breakpoint", "double");
    await move("reverseContinueRequest", "breakpoint", "ring");
    await move("stepInRequest", "step", "clerk waits");
  },
};

async function main() {
  for (const [name, scenario] of Object.entries(scenarios)) {
    const client = new DebugClient(stdb, "dap", "stdb", undefined, true);
    client.defaultTimeout = 30000;
    await client.start();
    try {
      await scenario(client);
    } finally {
      await client.stop();
    }
    console.log(`ok: ${name}`);
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
