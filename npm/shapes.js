// The JSON that `ay` prints, with its own field names.

/**
 * @typedef {"starting" | "busy" | "background" | "idle" | "dialog" | "needs_input" | "limited" | "failed" | "exited"} State
 * @typedef {"limit" | "credits" | "overloaded" | "auth" | "context" | "other"} ErrorKind
 * @typedef {"needs_input" | "finished" | "failed" | "limited" | "refused" | "undelivered"} Occasion
 */

/**
 * @typedef {object} Agent
 * @property {string} id
 * @property {string | null} name
 * @property {string} cli
 * @property {string} cwd
 * @property {string | null} branch
 * @property {string | null} parent The id of the agent that started it.
 * @property {string} started_at
 * @property {number | null} pid The CLI's process.
 * @property {number} holder_pid
 * @property {State} state
 * @property {string} state_since
 * @property {ErrorKind | null} error
 * @property {string} why
 * @property {string | null} question What an open menu asks.
 * @property {string | null} prompt The start of its first prompt.
 * @property {string | null} conversation
 * @property {number} queued How many messages wait.
 * @property {number | null} round Of a loop.
 * @property {number | null} exit_status Null while it lives, and if its holder was killed.
 */

/**
 * @typedef {{version: number, at: string, agent: string, name: string | null} & (
 *   | {event: "started", cli: string, pid: number, resumed: boolean}
 *   | {event: "state", state: State, error: ErrorKind | null, why: string}
 *   | {event: "answered", dialog: string, pick: string}
 *   | {event: "decided", act: string, allowed: boolean, reason: string, by: "guard" | "person" | "nobody"}
 *   | {event: "prompted", bytes: number}
 *   | {event: "undelivered", reason: string, file: string | null}
 *   | {event: "draft_set_aside", text: string}
 *   | {event: "notice", occasion: Occasion, message: string}
 *   | {event: "round", round: number, outcome: string | null}
 *   | {event: "progress" | "warning", message: string}
 *   | {event: "setting", key: string, value: string}
 *   | {event: "turn_ended", error: ErrorKind | null}
 *   | {event: "conversation", id: string}
 *   | {event: "paused", paused: boolean}
 *   | {event: "crashed", status: number, restart_in_ms: number}
 *   | {event: "detached"}
 *   | {event: "exited", status: number, reason: string | null}
 * )} AgentEvent
 */

export {};
