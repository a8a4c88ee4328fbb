// Warnings, failures, empty states and toasts.

import { h } from "../lib/dom.js";

const TOAST_MILLISECONDS = 7000;
// The pages have buttons for what these tell a program to do.
const ABOUT_PAGING = /Ask with offset=|Raise limit/;

export const problem = (message) => h("p.notice.problem", { role: "alert" }, prose(message));

export const warnings = (messages = []) =>
  [...new Set(messages)]
    .filter((message) => !ABOUT_PAGING.test(message))
    .map((message) => h("p.notice.warning", {}, prose(message)));

export const hasMore = (result) => (result.warnings ?? []).some((text) => ABOUT_PAGING.test(text));

export const empty = (title, advice, ...actions) =>
  h("div.empty", {}, h("h2", {}, title), h("p", {}, prose(advice)), actions);

export function toast(message, { undo, isProblem } = {}) {
  const button = undo && h("button.plain", { onclick: () => (element.remove(), undo()) }, "Undo");
  const element = h(
    `div.toast.${isProblem ? "problem" : ""}`,
    {},
    h("span", {}, prose(message)),
    button,
  );
  const holder = document.getElementById("toasts");
  holder.replaceChildren(...[...holder.children].slice(-1), element);
  setTimeout(() => element.remove(), TOAST_MILLISECONDS);
}

/** Text in which `backticks` mark code. */
export const prose = (text) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));
