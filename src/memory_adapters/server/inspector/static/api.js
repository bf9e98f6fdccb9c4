// Calls the server. The key or token goes in a header and never in a cookie, so the browser adds
// it to no other site's request.

const STORED_AS = "credential";

export const usesKey = document.documentElement.dataset.credential === "key";
export const credential = () => sessionStorage.getItem(STORED_AS);
export const signIn = (secret) => sessionStorage.setItem(STORED_AS, secret);

export function signOut(reason) {
  sessionStorage.removeItem(STORED_AS);
  dispatchEvent(new CustomEvent("signedout", { detail: reason }));
}

export async function ask(route, body = {}) {
  const response = await fetch(`api/${route}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${credential()}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  const message = reply?.message ?? `The server answered with HTTP ${response.status}.`;
  if (response.status === 401) signOut(message);
  throw new Error(message);
}
