// node memlab.js PREFIX SNAPSHOT [--list]: has memlab, as installed in PREFIX by tools/need-memlab, read
// a snapshot and work out its retained sizes. With --list, prints a line of JSON for each node.
"use strict";
const path = require("path");

const [prefix, file, option] = process.argv.slice(2);
const memlab = require(path.resolve(prefix, "node_modules/@memlab/core"));

async function main() {
    memlab.config.muteConsole = true;
    const heap = await memlab.utils.getSnapshotFromFile(path.resolve(file), {buildNodeIdIndex: false});
    new memlab.TraceFinder().calculateAllNodesRetainedSizes(heap);
    if (option !== "--list") return;
    const lines = [];
    heap.nodes.forEach(({id, type, name, self_size, retainedSize}) => {
        lines.push(JSON.stringify({id, kind: type, name, size: self_size, retained: retainedSize}));
    });
    console.log(lines.join("\n"));
}

main();
