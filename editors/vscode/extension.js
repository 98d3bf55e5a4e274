// Starts `kelvin lsp`, and starts it again when a setting changes.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {InstanceType<typeof LanguageClient> | undefined} */
let client;

/** @param {import("vscode").FileSystemWatcher} watcher */
async function start(watcher) {
  await deactivate();
  const settings = workspace.getConfiguration("kelvin");
  client = new LanguageClient(
    "Kelvin",
    { command: settings.get("path", "kelvin"), args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ language: "kelvin", scheme })),
      initializationOptions: { profile: settings.get("profile") },
      synchronize: { fileEvents: watcher },
    },
  );
  await client.start();
}

/** @param {import("vscode").ExtensionContext} context */
async function activate(context) {
  const watcher = workspace.createFileSystemWatcher("**/*.{kel,kprof}");
  const restarts = workspace.onDidChangeConfiguration(
    (change) => change.affectsConfiguration("kelvin") && start(watcher),
  );
  context.subscriptions.push(watcher, restarts);
  await start(watcher);
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

module.exports = { activate, deactivate };
