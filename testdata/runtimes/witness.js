// usage: witness.js [asleep]
//
// Sleeps in many kinds of place, and prints V8's own backtrace of each as a folded stack, with only
// the frames of its own files. With "asleep" it sleeps once, for good.
const fs = require('fs'); /* global Atomics, SharedArrayBuffer */
const path = require('path');
const vm = require('vm');

const SLEEP_LINE = 20;
const cell = new Int32Array(new SharedArrayBuffer(4));
Error.stackTraceLimit = 200;
Error.prepareStackTrace = (error, sites) => sites;

function pause(ms = 2) {
	const sites = new Error().stack.filter((site) => /(witness|made_\d+)\.js$/.test(site.getFileName()));
	const frames = sites.map((site, i) => [
		site.getFunctionName() || '(anonymous)', path.basename(site.getFileName()), i ? site.getLineNumber() : SLEEP_LINE,
	].join(':'));
	fs.writeSync(1, `${frames.reverse().join(';')}\n`);
	Atomics.wait(cell, 0, 0, ms);
	return 0;
}

function inner(round) {
	if (round % 20000 === 19999) pause();
	return round * 3;
}

function middle(round) {
	return inner(round) + 1;
}

// It is interpreted at first, then compiled simply, and then with its callees inlined.
function outer(round) {
	return middle(round) ^ round;
}

function descend(depth, ms) {
	return depth ? descend(depth - 1, ms) + 1 : pause(ms);
}

function makeCounter() {
	let count = 0;
	const step = 1;
	return function 数える() {
		count += step;
		return [count].map((value) => pause() + value + count);
	};
}

class Order {
	constructor() {
		pause();
	}
}

async function everywhere() {
	descend(40);
	new Order();
	for (let i = 0; i < 5; i++) makeCounter()();
	for (let round = 0; round < 2000000; round++) outer(round);
	await null;
	for (let i = 100; i < 140; i++) {
		vm.runInThisContext(`${'\n'.repeat(i % 7)}(function made_${i}(pause) { pause(); })`, `made_${i}.js`)(pause);
	}
	setTimeout(() => {}, 100);
}

setTimeout(process.argv[2] ? () => descend(3, 600000) : everywhere, 100);
