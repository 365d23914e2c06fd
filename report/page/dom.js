// Makes elements. Names from a trace reach the page only as text nodes.
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {(Node | string)[]} children
 */
function button(className, onClick, ...children) {
  const element = html("button", className, ...children);
  element.setAttribute("type", "button");
  element.addEventListener("click", onClick);
  return element;
}

/**
 * Makes a part of a drawing work as a button. Its `name` lets it keep the focus when it is redrawn.
 * @param {SVGElement} element
 * @param {string} name
 * @param {boolean} isPressed
 * @param {() => void} onPick
 */
function pickable(element, name, isPressed, onPick) {
  element.setAttribute("role", "button");
  element.setAttribute("tabindex", "0");
  element.addEventListener("click", onPick);
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onPick();
  });
  return pressed(element, name, isPressed);
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {string} name
 * @param {boolean} isPressed
 */
function pressed(element, name, isPressed) {
  element.id = name;
  element.setAttribute("aria-pressed", `${isPressed}`);
  return element;
}

/**
 * Shows the page's one tooltip beside the pointer, or hides it if there is nothing to show.
 * @param {MouseEvent} event
 * @param {(Node | string)[]} children
 */
function showTip(event, ...children) {
  const tip = byId("tip");
  tip.hidden = !children.length;
  tip.replaceChildren(...children);
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsBelow = event.clientY + tip.offsetHeight + 24 < clientHeight;
  const top = fitsBelow ? event.clientY + 18 : Math.max(4, event.clientY - tip.offsetHeight - 12);
  tip.style.left = `${Math.min(event.clientX + 14, clientWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${top}px`;
}

/**
 * A rectangle as part of a path. Thousands of those draw far faster than as many elements.
 * @param {number} left
 * @param {number} right
 * @param {number} top
 * @param {number} height
 */
function rectangle(left, right, top, height) {
  return `M${left.toFixed(1)} ${top.toFixed(1)}H${right.toFixed(1)}v${height.toFixed(1)}` +
    `H${left.toFixed(1)}z`;
}
