"use strict";
// The page holds the finished text for every stop of the slider, so this only swaps it in.
const contests = JSON.parse(document.getElementById("states").textContent);
const slider = document.getElementById("threshold");
const chooser = document.getElementById("contest");

function show() {
  const contest = contests[chooser ? chooser.selectedIndex : 0];
  const state = contest.states[Math.round(slider.valueAsNumber * (contest.states.length - 1))];
  for (const cell of document.querySelectorAll("[data-state]")) {
    cell.textContent = state[cell.dataset.state];
  }
  for (const name of document.querySelectorAll("[data-name]")) {
    name.textContent = contest[name.dataset.name];
  }
}

const controls = document.querySelector(".controls");
controls.addEventListener("input", show);
controls.hidden = false;
