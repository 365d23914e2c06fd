"use strict";
/** @typedef {object} Explanation */
function drawExplanation() {}
