// Drives the server with the TypeScript SDK, which checks each result against its output schema.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, calls] = process.argv.slice(2);
const client = new Client({ name: "typescript", version: "1" });
await client.connect(new StdioClientTransport({ command, env: process.env }));
await client.listTools();
const replies = [];
for (const [name, args] of JSON.parse(calls)) {
  replies.push(await client.callTool({ name, arguments: args }));
}
await client.close();
console.log(JSON.stringify(replies));
