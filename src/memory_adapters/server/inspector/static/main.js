// Starts the page: first the key or token, then the workspace.

import { takeToken } from "./address.js";
import { ask, credential, signIn, usesKey } from "./api.js";
import { h, show } from "./dom.js";
import { onKey } from "./keyboard.js";
import { button, field, form, problem, waiting } from "./parts.js";
import { brand } from "./sidebar.js";
import { workspace } from "./workspace.js";

const app = document.getElementById("app");
let open = null;

function showGate(...children) {
  open = null;
  document.querySelector("dialog")?.close();
  show(app, h("main.gate", {}, h("div.stack", {}, brand(), children)));
}

function askForCredential(reason) {
  const refusal = reason && problem({ message: reason });
  if (!usesKey) {
    showGate(
      refusal,
      h("p", {}, "Open the whole address that ", h("code", {}, "memory-adapters ui"), " printed."),
    );
    return;
  }
  const key = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
  });
  const enter = () => {
    signIn(key.value.trim());
    start();
  };
  const note = h(
    "p.note",
    {},
    "You can see and change what the key can. It is kept in this tab alone.",
  );
  showGate(form("stack", enter, field("Key", key), refusal, h("button.primary", {}, "Open"), note));
  key.focus();
}

async function start() {
  if (!credential()) return askForCredential();
  showGate(waiting());
  try {
    open = workspace(await ask("namespaces"));
  } catch (error) {
    if (credential()) showGate(problem(error), button("Try again", start));
    return;
  }
  show(app, open.element);
  open.navigate();
}

/** A server's page takes no key from a link, which could sign its reader in as someone else. */
function acceptToken() {
  const token = takeToken();
  if (token && !usesKey) signIn(token);
  return token;
}

addEventListener("hashchange", () => (acceptToken() ? start() : open?.navigate()));
addEventListener("changed", (event) => open?.follow(event.detail));
addEventListener("signedout", (event) => {
  // The next key may be another tenant's.
  if (!event.detail) history.replaceState(null, "", location.pathname);
  askForCredential(event.detail);
});
addEventListener("keydown", (event) => open && onKey(event, open));
acceptToken();
start();
