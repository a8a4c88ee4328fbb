// Shown in place of any page while the browser has no key.

import { fill, h } from "../lib/dom.js";
import { signIn } from "../lib/session.js";
import { input } from "../parts/fields.js";
import { empty, problem } from "../parts/notices.js";

export function signInPage() {
  const token = input("token", {
    type: "password",
    required: true,
    "aria-label": "Token",
    placeholder: "Token",
  });
  const failure = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    if (!(await signIn(token.value.trim())))
      fill(failure, problem("The service did not accept that token."));
  }
  const advice =
    "Run `synapsed ui`, open the link that `synapsed serve` printed, or paste a token. " +
    "A sign-in lasts until the service stops or the token is revoked.";
  const form = h("form.query", { onsubmit }, token, h("button.primary", {}, "Sign in"));
  return { element: h("div.scroller", {}, empty("Sign in", advice, form, failure)), refresh() {} };
}
