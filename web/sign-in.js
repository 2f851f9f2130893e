// Getting in, and setting the password.

import { api, token } from "./api.js";
import { choices, dialog, field, fill, form, h, messageOf, toast } from "./dom.js";
import { tunnel } from "./share.js";

/** @param {object} proof */
async function logIn(proof) {
  /** @type {{token: string}} */
  const session = await api("login", proof);
  token.set(session.token);
}

/** Takes the token out of a printed link. Gives why it did not work. */
export async function useLink() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return "";
  history.replaceState(null, "", "/");
  return logIn({ token: given }).then(() => "", messageOf);
}

/** @param {string} problem */
export async function signInPage(problem) {
  /** @type {{password: boolean} | null} A shared link and a host that only signals have no way in. */
  const ways = tunnel ? null : await api("login").catch(() => null);
  const password = h("input", {
    type: "password",
    name: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  fill(
    document.body,
    h(
      "main",
      { class: "sign-in" },
      h("img", { src: "/icon.svg", alt: "" }),
      h("h1", {}, "Sign in to Aye"),
      h("p", { class: "problem", role: "alert" }, problem),
      ways?.password &&
        form(
          {},
          (fields) => logIn(fields).then(() => location.reload()),
          field("Password", password),
          h("button", { class: "primary" }, "Sign in"),
        ),
      h(
        "p",
        {},
        ways?.password ? "Or open the link that " : "Open the link that ",
        h("code", {}, ways ? "ay serve url" : "ay serve --share"),
        " prints on the hub's machine.",
      ),
    ),
  );
}

export function setPassword() {
  const input = h("input", {
    type: "password",
    name: "password",
    required: true,
    minlength: 8,
    autocomplete: "new-password",
  });
  dialog("Set a password", (close) =>
    form(
      {},
      (fields) =>
        api("password", fields)
          .then(close)
          .then(() => toast("The password is set.")),
      field("New password", input, "It signs out every browser that used the old one."),
      choices("Set password", close),
    ),
  );
}

export async function signOut() {
  if (tunnel) {
    sessionStorage.removeItem("share");
    return location.reload();
  }
  await api("logout", {}).catch((error) => {
    if (error.status !== 403) throw error;
  });
  token.set(null);
  location.reload();
}
