// An editor, on the protocol's own SDK. It allows edits, refuses commands, and prints what it saw.

import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const child = spawn("ay", ["code", "--acp"], { stdio: ["pipe", "pipe", "inherit"] });
const { agent } = methods;
const replayed = [];
let said = "";
let onText = () => {};

await client({ name: "test" })
  .onRequest(methods.client.session.requestPermission, ({ params: { toolCall, options } }) => {
    console.log("asked", toolCall.kind, toolCall.title);
    for (const it of toolCall.content) console.log("shown", it.type, it.newText);
    const kind = toolCall.kind === "edit" ? "allow_once" : "reject_once";
    return { outcome: { outcome: "selected", optionId: options.find((it) => it.kind === kind).optionId } };
  })
  .onNotification(methods.client.session.update, ({ params: { update } }) => {
    if (update.sessionUpdate === "user_message_chunk") replayed.push(update.content.text);
    if (update.sessionUpdate !== "agent_message_chunk") return;
    said += update.content.text;
    onText();
  })
  .connectWith(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (editor) => {
    const place = { cwd: process.cwd(), mcpServers: [] };
    await editor.request(agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
    const { sessionId } = await editor.request(agent.session.new, place);
    const ask = async (text) => {
      said = "";
      return (await editor.request(agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] }))
        .stopReason;
    };
    const endings = [await ask("one"), await ask("two")];
    const speaking = new Promise((resolve) => {
      onText = resolve;
    });
    const third = ask("three");
    await speaking;
    await editor.request(agent.session.load, { sessionId, ...place }).catch((it) => console.log(it.message));
    // The next prompt comes before the turn has seen its interrupt.
    child.stdin.cork();
    editor.notify(agent.session.cancel, { sessionId });
    const hasty = ask("at once");
    setImmediate(() => child.stdin.uncork());
    endings.push(await third, await hasty);
    await editor.request(agent.session.load, { sessionId, ...place });
    console.log("ended", ...endings, await ask("four"));
    console.log("replayed", ...replayed);
    console.log("said", said);
  });
child.stdin.end();
