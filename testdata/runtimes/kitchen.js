// usage: kitchen.js sleep|busy|hash|garbage|pool
//
// A restaurant with one planted trouble. It prints a line once that has begun.
const { execFileSync } = require('child_process');
const crypto = require('crypto');

const recipe = Buffer.alloc(1 << 22);
const plates = [];

function bake() {
	execFileSync('sleep', ['0.05']); // line: bake
}

function whisk() {
	let foam = 0;
	for (let turn = 0; turn < 3e6; turn++) foam = (foam * 31 + turn) % 1000003; // line: whisk
	return foam;
}

function sealRecipe() {
	crypto.createHash('sha512').update(recipe).digest(); // line: seal
}

function stackPlates() {
	while (plates.length < 500000) plates.push({ size: plates.length });
	global.gc(); // line: plates
}

let marinating = 0;
function marinate() {
	for (; marinating < 2; marinating++) crypto.pbkdf2('salt', 'pepper', 20000, 32, 'sha256', () => marinating--);
}

const troubles = { sleep: bake, busy: whisk, hash: sealRecipe, garbage: stackPlates, pool: marinate };
const trouble = troubles[process.argv[2]];
trouble();
setInterval(trouble, 1);
console.log('open');
