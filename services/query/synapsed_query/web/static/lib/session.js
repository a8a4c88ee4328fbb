// The browser's key. Local storage belongs to this port alone, which a cookie would not.

const ITEM = "synapsed-key";
let tell = () => {};

export function authorization() {
  const key = localStorage.getItem(ITEM);
  return key ? { Authorization: `Bearer ${key}` } : {};
}

/** Trade the token or a ticket for a key. False if the service will not. */
export async function signIn(secret) {
  try {
    const headers = { Authorization: `Bearer ${secret}` };
    const response = await fetch("/sign-in", { method: "POST", headers });
    if (!response.ok) return false;
    localStorage.setItem(ITEM, (await response.json()).key);
  } catch {
    return false;
  }
  tell(true);
  return true;
}

export async function signInFromLink() {
  const url = new URL(location);
  const secret =
    new URLSearchParams(url.hash.slice(1)).get("token") ?? url.searchParams.get("token");
  if (secret === null) return;
  url.hash = "";
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
  await signIn(secret);
}

export function signedOut() {
  tell(false);
}

export function onSignInChange(listener) {
  tell = listener;
  // Signing in on another tab signs this one in too.
  addEventListener("storage", (event) => event.key === ITEM && tell(true));
}
