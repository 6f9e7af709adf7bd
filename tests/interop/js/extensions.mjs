// Serves Skills and Events with the TypeScript SDK 2: on stdio, or with `http` on 127.0.0.1:$PORT.
// The skills are those in the folder $SKILLS. Webhooks go only to the origin $RECEIVER.
import http from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { EventsExtension } from "@modelcontextprotocol/server/ext/events";
import { nodeWebhookSender } from "@modelcontextprotocol/server/ext/events/node";
import { loadSkills } from "@modelcontextprotocol/server/ext/skills/node";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const { PORT, SKILLS, RECEIVER } = process.env;
const BEAT_MS = 100;

const events = new EventsExtension({
  webhookTtlMs: 4000,
  webhookSender: nodeWebhookSender(),
  trustedOrigins: [RECEIVER],
  getPrincipal: () => "tester",
});

// A beat's number comes from the clock, so a cursor holds across restarts.
events.registerEvent("beat", {
  description: "Ten in a second",
  inputSchema: z.object({ region: z.string().meta({ description: "Where", "x-mcp-header": "Region" }) }),
  payloadSchema: z.object({ number: z.number(), region: z.string() }),
  check: (_, { region }, cursor) => {
    const now = Math.floor(Date.now() / BEAT_MS);
    const last = Number(cursor ?? now);
    const numbers = Array.from({ length: now - last }, (_, index) => last + index + 1);
    const beats = numbers.map((number) => ({ eventId: `b${number}`, data: { number, region } }));
    return { events: beats, cursor: String(now), nextPollMs: 1000 };
  },
});

const skills = await loadSkills(SKILLS);
const createServer = () => new McpServer({ name: "extensions", version: "1" }, { extensions: [skills, events] });

if (process.argv[2] === "http") {
  http.createServer(toNodeHandler(createMcpHandler(createServer))).listen(Number(PORT), "127.0.0.1");
} else {
  serveStdio(createServer);
}
