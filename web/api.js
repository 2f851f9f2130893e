// Requests to the hub.

/** @import { Agent } from "./types.js" */

import { tunnel } from "./share.js";

export const token = {
  get: () => localStorage.getItem("token"),
  /** @param {string | null} value */
  set: (value) => (value ? localStorage.setItem("token", value) : localStorage.removeItem("token")),
};

export class Refusal extends Error {
  status = 0;
}

/**
 * With a body it is a POST.
 * @template T
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export async function api(path, body) {
  const headers = { authorization: `Bearer ${token.get() ?? ""}` };
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const sent = tunnel ? tunnel.fetch(path, request.body) : fetch(`/api/${path}`, { headers, ...request });
  const response = await sent.catch(() => {
    throw new Refusal(
      body ? "The hub did not answer. Look before you repeat this." : "The hub did not answer.",
    );
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const why = String(answer.error ?? response.statusText);
  throw Object.assign(new Refusal(why), { status: response.status });
}

/** @type {<T>(agent: Pick<Agent, "key">, verb: string, body?: object) => Promise<T>} */
export const order = (agent, verb, body) => api(`agents/${encodeURIComponent(agent.key)}/${verb}`, body);
