// Building elements. A string child is always text.

export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  return dress(document.createElement(name), classes, attributes, children);
}

export function svg(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  return dress(element, classes, attributes, children);
}

/** Replace what an element holds. Nested lists are flattened, and absent children left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
}

/** Whether a key press is a shortcut, and not typing or the browser's own. */
export function isShortcut(event) {
  const isTaken = event.target.closest?.("input, textarea, select, dialog");
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  return !isTaken && !isModified && !document.querySelector("dialog[open]");
}

export function debounced(action, milliseconds = 200) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

function dress(element, classes, attributes, children) {
  setAttributes(element, attributes);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, children);
}
