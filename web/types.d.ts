// What the hub sends. openapi.json has every field.

export interface Agent {
  key: string;
  id: string;
  machine: string;
  name: string | null;
  cli: string;
  cwd: string;
  branch: string | null;
  state: string;
  state_since: string;
  started_at: string;
  why: string;
  prompt: string | null;
  question: string | null;
  options: string[];
  held: { act: string; reason: string } | null;
  asking: string | null;
  queued: number;
  round: number | null;
  loops: number | null;
  doing: string | null;
}

export interface Ask {
  id: string;
  summary: string;
  question: string | null;
  options: string[];
  link: string | null;
}

export interface Project {
  root: string;
  revision: number;
  asks: Ask[];
}

export interface Machine {
  id: string;
  name: string;
  online: boolean;
  accepts_launches: boolean;
  clis: string[];
  projects: Project[];
}

export interface AgentEvent extends Record<string, unknown> {
  at: string;
  machine: string;
  agent: string;
  name: string | null;
  event: string;
}

export interface Size {
  columns: number;
  rows: number;
}

export type Output =
  | { kind: "data"; data: string }
  | { kind: "size"; size: Size }
  | { kind: "undo" | "detached" | "ended" }
  | { kind: "lost"; why: string };

export type Message =
  | { type: "hello"; access: string }
  | { type: "ready" | "beat" | "error" }
  | { type: "machine"; machine: Machine }
  | { type: "machine_gone"; id: string }
  | { type: "agents"; agents: Agent[] }
  | { type: "agents_gone"; keys: string[] }
  | { type: "events"; events: AgentEvent[] }
  | ({ type: "terminal"; stream: number } & Output);

export interface Round {
  round: number;
  outcome: string;
  active_seconds: number;
  agents: string[];
  changes: { files: number; added: number; removed: number } | null;
  cost: number | null;
  metric: number | null;
  best: number | null;
  said: string;
  feedback: string;
}

export interface Report {
  active_seconds: number;
  cost: number | null;
  tokens: number | null;
  metric: { command: string; goal: string; baseline: number | null; best: number | null } | null;
  rounds: Round[];
  left_out: number;
}

export interface Diff {
  files: { path: string; added: number | null; removed: number | null }[];
  patch: string;
}

export interface Task {
  id: string;
  kind: string;
  state: string;
  summary: string;
  description: string;
  owner: string | null;
  ownerLiveness: string | null;
  tags: string[];
  blocked: boolean;
  blockedBy: string[];
  check?: string;
  satisfiedGates: string[];
}

export interface Step {
  kind: string;
  from: string;
  gate: string | null;
  to: string;
}

/** A part of the page that outlives changes of the fleet. */
export interface View {
  element: HTMLElement;
  update(): void;
  close?(): void;
}

/** As much of a WebSocket as the page uses. */
export interface Socket {
  readyState: number;
  onclose: (() => unknown) | null;
  onmessage: ((event: { data: string }) => unknown) | null;
  send(text: string): void;
  close(): void;
}
