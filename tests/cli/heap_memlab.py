#!/usr/bin/env python3
"""memlab, an independent reader, opens Tenure's snapshots and finds the same retained sizes."""
import json
import subprocess

from heap_support import BUILD, HeapTest, main

MEMLAB = BUILD / "memlab"


class Memlab(HeapTest):
    def test_every_object_retains_the_same(self):
        subprocess.run(["tools/need-memlab", MEMLAB], check=True)
        snapshot = self.folder / "tangle.heapsnapshot"
        subprocess.run([BUILD / "tests/cli/heap_tangle", snapshot], check=True, timeout=60)
        listing = subprocess.check_output(["node", "bench/memlab.js", MEMLAB, snapshot, "--list"], timeout=120)

        def by_id(nodes):
            return {node["id"]: (node["name"], node["size"], node["retained"]) for node in nodes}

        theirs = by_id(node for node in map(json.loads, listing.splitlines()) if node["kind"] != "synthetic")
        ours = by_id(self.json("--all", snapshot)["objects"])
        self.assertGreater(sum(retained > size for _, size, retained in ours.values()), 1000)
        self.assertEqual(sorted(ours.items() ^ theirs.items())[:10], [])


main()
