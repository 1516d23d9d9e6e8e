// Tells VS Code how to start `stdb dap`, and what F5 does in a folder with no launch.json.
"use strict";

const { execFile } = require("node:child_process");
const { promisify } = require("node:util");
const vscode = require("vscode");

async function createDebugAdapterDescriptor({ workspaceFolder }) {
  const command = vscode.workspace.getConfiguration("stdb", workspaceFolder).get("path");
  const options = { cwd: workspaceFolder?.uri.fsPath };
  // Left to itself, VS Code ends the session without a word when the command is missing.
  await promisify(execFile)(command, ["--version"], options).catch((error) => {
    throw new Error(`Cannot run ${command}: set "stdb.path" to the stdb of your environment. (${error.message})`);
  });
  return new vscode.DebugAdapterExecutable(command, ["dap"], options);
}

function resolveDebugConfiguration(folder, configuration) {
  const thisFile = { type: "stdb", request: "launch", name: "stdb", program: "${file}" };
  return { ...(configuration.type ? {} : thisFile), ...configuration };
}

exports.activate = (context) => {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("stdb", { createDebugAdapterDescriptor }),
    vscode.debug.registerDebugConfigurationProvider("stdb", { resolveDebugConfiguration }),
  );
};
