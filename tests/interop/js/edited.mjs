// A server of both eras that starts quickly, for a test that saves it a hundred times: node edited.mjs FILE LOG.
// Its tool answers with what FILE exports, and LOG gets a line for each call.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [file, log] = process.argv.slice(2);
const { version } = await import(pathToFileURL(file));
const serverInfo = { name: "edited", version: "1" };
const capabilities = { tools: {} };
const cache = { ttlMs: 0, cacheScope: "private" };

const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities, serverInfo }),
  "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities, ...cache }),
  "tools/list": () => ({
    tools: [{ name: "version", description: `Version ${version}`, inputSchema: { type: "object" } }],
    ...cache,
  }),
  "tools/call": async (params) => {
    appendFileSync(log, `${params.arguments.call}\n`);
    await new Promise((resolve) => setTimeout(resolve, params.arguments.call % 20));
    return { content: [{ type: "text", text: `version-${version}` }] };
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const outcome = results[method]
    ? { result: { resultType: "complete", ...(await results[method](params)) } }
    : { error: { code: -32601, message: "no such method" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
});
