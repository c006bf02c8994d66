"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const LONGEST_TEXT = 400;

const asCount = (value) => Math.round(value).toLocaleString("en");
const asShare = (value) => `${(100 * value).toFixed(1)}%`;

/** Fills the figures that the page has. One with no value gets a dash. */
function showFigures(values, formats) {
  for (const [name, format] of Object.entries(formats)) {
    if (byId(name)) byId(name).textContent = name in values ? format(values[name]) : "–";
  }
}

/** Draws the chart's upright line, at a share of its width. */
function moveCut(share) {
  for (const end of ["x1", "x2"]) byId("cut").setAttribute(end, `${100 * share}%`);
}

/** Strings among the children become text, never markup. A child that is false or null is left out. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

function button(label, action, className = "") {
  const element = make("button", className, label);
  element.addEventListener("click", () => action(element));
  return element;
}

/** The style shows the first lines of each `.long` text in this row. The button opens them all. */
function shorten(row) {
  for (const text of all(".long", row)) {
    if (text.textContent.length <= LONGEST_TEXT) continue;
    text.classList.add("clamped");
    text.after(button("Show all", () => {
      const isOpen = row.classList.toggle("open");
      for (const toggle of all(".expand", row)) toggle.textContent = isOpen ? "Show less" : "Show all";
    }, "expand link"));
  }
  return row;
}
