// Sleeps under interpreted and then compiled functions, and on timers, for a number of rounds.
/* global Atomics, SharedArrayBuffer */
"use strict";

const cell = new Int32Array(new SharedArrayBuffer(4));

function inner(i) {
  if (i === 5000) Atomics.wait(cell, 0, 0, 2);
  return String(i).length;
}

function outer() {
  let sum = 0;
  for (let i = 0; i < 10000; i++) sum += inner(i);
  return sum;
}

function round(left) {
  outer();
  if (left > 1) setTimeout(round, 1, left - 1);
}

round(Number(process.argv[2]));
