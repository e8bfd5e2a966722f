#!/usr/bin/env python3
"""Snapshots that Node wrote."""
import subprocess

from heap_support import HeapTest, main

PROGRAM = """
class Key {}
class Planted { constructor() { this.numbers = new Array(10000).fill(0.5); } }
globalThis.hoard = [];
globalThis.table = new WeakMap();
v8.writeHeapSnapshot("old.heapsnapshot");
(() => {
    for (let i = 0; i < 50; i++) hoard.push(new Key());
    for (const key of hoard) table.set(key, new Planted());
})();
v8.writeHeapSnapshot("new.heapsnapshot");
"""


class Node(HeapTest):
    def test_a_leak_through_a_weak_map_is_blamed_on_its_keys(self):
        subprocess.run(["node", "-e", PROGRAM], cwd=self.folder, check=True, timeout=120)
        old, new = self.folder / "old.heapsnapshot", self.folder / "new.heapsnapshot"
        types = self.retained(new)[1]
        self.assertAlmostEqual(types["Planted"], 50 * 80_000, delta=50_000)
        self.assertGreater(types["Key"], types["Planted"])

        busiest = max(self.json("--why", "Planted", new)["paths"], key=lambda path: path["count"])
        self.assertIn("hoard", [step["edge"] for step in busiest["steps"]])
        self.assertEqual([step["type"] for step in busiest["steps"][-2:]], ["Key", "Planted"])

        growth = {each["type"]: each["growth"]["count"] for each in self.json("--all", old, new)["types"]}
        self.assertEqual(growth["Planted"], 50)


main()
