// node snapshot.js OBJECTS FILE: builds the graph of snapshot.c, and prints the seconds that its
// snapshot takes to write.
"use strict";
const v8 = require("v8");

class Vertex {
    constructor() {
        this.left = this.right = this.other = null;
    }
}

function build(count) {
    const vertices = Array.from({length: count}, () => new Vertex());
    let random = 1;
    for (let i = 0; i < count; i++) {
        random = random * 48271 % 2147483647;
        if (2 * i + 1 < count) vertices[i].left = vertices[2 * i + 1];
        if (2 * i + 2 < count) vertices[i].right = vertices[2 * i + 2];
        vertices[i].other = vertices[random % count];
    }
    return vertices[0];
}

globalThis.root = build(Number(process.argv[2]));
const start = performance.now();
v8.writeHeapSnapshot(process.argv[3]);
console.log(((performance.now() - start) / 1000).toFixed(3));
