"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);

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
