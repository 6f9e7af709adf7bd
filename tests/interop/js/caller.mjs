// A client on an official TypeScript SDK that keeps four calls in flight, and prints a line for each answer.
//
//     node caller.mjs 1|2 COMMAND...
const [sdk, command, ...args] = process.argv.slice(2);

const MODULES = {
  1: ["index", "stdio"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`),
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
};
const api = Object.assign({}, ...(await Promise.all(MODULES[sdk].map((name) => import(name)))));
const options = sdk === "2" ? { versionNegotiation: { mode: "auto" } } : {};
const client = new api.Client({ name: "caller", version: "1.0.0" }, options);
await client.connect(new api.StdioClientTransport({ command, args, env: process.env, stderr: "ignore" }));

let calls = 0;
async function keepCalling() {
  for (let text = ""; text !== "version-101"; ) {
    const call = ++calls;
    const sent = Date.now() / 1000;
    text = (await client.callTool({ name: "version", arguments: { call } })).content[0].text;
    console.log(JSON.stringify({ call, sent, text }));
  }
}
await Promise.all([1, 2, 3, 4].map(keepCalling));
await client.close();
