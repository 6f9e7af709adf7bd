// Judges messages by the official schema of their revision, and by the TypeScript SDK.
//
//     node official-verdicts.mjs FILE
//
// FILE holds a list of {revision, type, value}. For each, this prints {schema, sdk}: whether they take it.
import { readFileSync } from "node:fs";
import * as types from "@modelcontextprotocol/sdk/types.js";
import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

// The conformance suite is the only package that has the schemas, as literals in its bundle, in this order.
const REVISIONS = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
const bundle = readFileSync(new URL("node_modules/@modelcontextprotocol/conformance/dist/index.js", import.meta.url), "utf8");

function literalAt(start) {
  for (let end = bundle.indexOf("}}}", start); end > 0; end = bundle.indexOf("}}}", end + 1)) {
    try {
      return new Function(`return ${bundle.slice(start, end + 3)}`)();
    } catch {
      // It has not ended yet.
    }
  }
  throw new Error("a schema in the conformance suite has no end");
}

const starts = [...bundle.matchAll(/\{\$schema:`[^`]*`,(definitions|\$defs):\{Annotations:/g)];
if (starts.length !== REVISIONS.length) throw new Error(`the conformance suite has ${starts.length} schemas`);

const sdk = new Map(Object.entries(types));
const validators = new Map();
for (const [index, { index: start, 1: definitions }] of starts.entries()) {
  const ajv = addFormats(new (definitions === "$defs" ? Ajv2020 : Ajv)({ strict: false }));
  ajv.addSchema(literalAt(start), "mcp");
  validators.set(REVISIONS[index], (type) => ajv.getSchema(`mcp#/${definitions}/${type}`));
}

const verdicts = JSON.parse(readFileSync(process.argv[2], "utf8")).map(({ revision, type, value }) => ({
  schema: validators.get(revision)(type)(value),
  sdk: sdk.get(`${type}Schema`)?.safeParse(value).success,
}));
console.log(JSON.stringify(verdicts));
