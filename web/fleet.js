// The fleet as the hub's socket reports it. It dials again by itself.

/** @import { Agent, AgentEvent, Machine, Message, Output, Socket } from "./types.js" */
import { api, Refusal, token } from "./api.js";

import { tunnel } from "./share.js";

const SILENCE = 40000;
const URGENCY = ["needs_input", "failed", "limited"];

export const fleet = {
  /** @type {Map<string, Agent>} */
  agents: new Map(),
  /** @type {Map<string, Machine>} */
  machines: new Map(),
  access: "read-only",
  isLive: false,
  /** How many snapshots have come. */
  snapshots: 0,
};

/** @type {Set<(event: AgentEvent) => void>} */
export const eventListeners = new Set();
/** @type {Map<number, (output: Output) => void>} */
const terminals = new Map();
/** @type {Socket | undefined} */
let socket;
let lastStream = 0;

export const mayWrite = () => fleet.access !== "read-only";
/** @param {Agent} agent */
export const isReachable = (agent) => fleet.isLive && fleet.machines.get(agent.machine)?.online === true;
/** @param {Agent} agent */
export const nameOf = (agent) => agent.name ?? `${agent.cli} ${agent.id}`;

/** In the order in which they started, with the ended ones last. By `urgency`, those that wait come first. */
export function sorted(urgency = false) {
  /** @param {Agent} agent */
  const rank = ({ state }) =>
    state === "exited" ? 9 : urgency && URGENCY.includes(state) ? URGENCY.indexOf(state) : 5;
  /** @param {Agent} agent */
  const when = (agent) =>
    agent.state === "exited" ? -Date.parse(agent.state_since) : Date.parse(agent.started_at);
  return [...fleet.agents.values()].sort((a, b) => rank(a) - rank(b) || when(a) - when(b));
}

/**
 * @param {object} request
 * @param {(output: Output) => void} show
 */
export function watch(request, show) {
  const stream = ++lastStream;
  /** @param {object} input */
  const send = (input) => {
    if (socket?.readyState === WebSocket.OPEN)
      socket.send(JSON.stringify({ type: "terminal", stream, ...input }));
  };
  terminals.set(stream, show);
  send({ kind: "watch", ...request });
  return { send, close: () => terminals.delete(stream) && send({ kind: "close" }) };
}

function dial() {
  const protocols = token.get() ? ["aye", `bearer.${token.get()}`] : ["aye"];
  return /** @type {Socket} */ (
    new WebSocket(`${location.origin.replace(/^http/, "ws")}/dashboard`, protocols)
  );
}

/**
 * @param {() => void} changed
 * @param {() => void} refused
 */
export function connect(changed, refused, pause = 250) {
  const own = tunnel?.socket() ?? dial();
  socket = own;
  // A snapshot is gathered aside, so that the page never shows half of one.
  let target = { agents: fleet.agents, machines: fleet.machines };
  const lost = async () => {
    clearTimeout(silence);
    [own.onclose, own.onmessage, fleet.isLive] = [null, null, false];
    own.close();
    for (const show of [...terminals.values()]) show({ kind: "lost", why: "the hub is out of reach" });
    changed();
    const error = await api("machines").then(
      () => null,
      (error) => error,
    );
    // A host that only signals has no API.
    if (error instanceof Refusal && [401, 404].includes(error.status)) refused();
    else setTimeout(() => connect(changed, refused, Math.min(pause * 2, 3000)), pause);
  };
  let silence = setTimeout(lost, SILENCE);
  own.onclose = lost;
  own.onmessage = ({ data }) => {
    clearTimeout(silence);
    [silence, pause] = [setTimeout(lost, SILENCE), 250];
    /** @type {Message} */
    const message = JSON.parse(data);
    switch (message.type) {
      case "terminal":
        return terminals.get(message.stream)?.(message);
      case "events":
        for (const event of message.events) for (const listener of eventListeners) listener(event);
        return;
      case "hello":
        [target, fleet.access] = [{ agents: new Map(), machines: new Map() }, message.access];
        break;
      case "ready":
        Object.assign(fleet, target, { isLive: true, snapshots: fleet.snapshots + 1 });
        break;
      case "machine":
        target.machines.set(message.machine.id, message.machine);
        break;
      case "machine_gone":
        target.machines.delete(message.id);
        for (const [key, agent] of target.agents) if (agent.machine === message.id) target.agents.delete(key);
        break;
      case "agents":
        for (const agent of message.agents) target.agents.set(agent.key, agent);
        break;
      case "agents_gone":
        for (const key of message.keys) target.agents.delete(key);
        break;
    }
    changed();
  };
}
