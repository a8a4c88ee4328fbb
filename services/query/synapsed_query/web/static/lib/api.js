// Calling the REST operations.

import { queryString } from "./router.js";
import { authorization, signedOut } from "./session.js";

// Looking at a memory here must not keep it from fading, as an agent's use of it does.
const CALLER = { "X-Synapse-Client": "web-ui", "X-Synapse-Peek": "1" };

const SIGNED_OUT =
  "The sign-in has ended. Run `synapsed ui`, which signs this tab in too, and try again.";

// Asking again with a key that was refused would only be refused again.
let refused = null;

export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const get = (path, parameters = {}) => send("GET", path + queryString(parameters));

export const memoryPath = (id) => `/api/memory/${encodeURIComponent(id)}`;

export async function send(method, path, body) {
  const credentials = authorization();
  if (JSON.stringify(credentials) === refused) throw new Failure(SIGNED_OUT, 401);
  let response, result;
  try {
    const headers = { ...CALLER, ...credentials };
    response = await fetch(path, { method, headers, body: JSON.stringify(body) });
    result = await response.json();
  } catch {
    throw new Failure("The service did not answer. `synapsed ui` starts it again.", 0);
  }
  if (response.status === 401 && credentials.Authorization === authorization().Authorization) {
    refused = JSON.stringify(credentials);
    signedOut();
    throw new Failure(SIGNED_OUT, 401);
  }
  if (!response.ok) throw new Failure(result.error, response.status);
  return result;
}
