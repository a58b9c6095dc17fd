// Starts `cresset lsp` for YAML and JSON files.
/* global require, exports */

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @param {import("vscode").ExtensionContext} context */
exports.activate = async (context) => {
  const settings = workspace.getConfiguration("cresset");
  const client = new LanguageClient(
    "cresset",
    "Cresset",
    { command: settings.get("path", "cresset"), args: ["lsp"] },
    {
      documentSelector: ["yaml", "json"].flatMap((language) => ["file", "untitled"].map((scheme) => ({ language, scheme }))),
      initializationOptions: { environments: settings.get("environments") },
      synchronize: {
        configurationSection: "cresset",
        fileEvents: workspace.createFileSystemWatcher("**/*.{yaml,yml,json,template}"),
      },
    },
  );
  context.subscriptions.push(client);
  await client.start();
};
