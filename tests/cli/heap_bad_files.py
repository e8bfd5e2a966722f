#!/usr/bin/env python3
"""A wrong file, or a wrong command line, gets a message that names the cause."""
import gzip
import json
import random

from heap_support import ROOT, Graph, HeapTest, main


def sound():
    graph = Graph()
    graph.add("B", 8, graph.add("A", 8, ROOT))
    return graph.document()


def changed(*path, to):
    place = document = sound()
    for key in path[:-1]:
        place = place[key]
    if to is None:
        del place[path[-1]]
    else:
        place[path[-1]] = to
    return document


SOUND = json.dumps(sound()).encode()


class BadFiles(HeapTest):
    def test_files_that_are_no_snapshots(self):
        for cause, content in [
            ("No such file", self.folder / "missing"), ("is a folder", self.folder), ("is empty", b""),
            ("is not JSON", b" \n"), ("is not JSON: near byte", b"\x7fELF"), ("is not JSON", SOUND + b"{}"),
            ("gunzip", gzip.compress(SOUND)), ("tenure report", b'[\n{"name":"heap"},'),
            ("tenure report", {"traceEvents": []}), ("speedscope", {"profiles": []}),
            ("not a heap snapshot", {"name": "x"}), ("not a heap snapshot", b"42"),
            ("not a heap snapshot", {"nodes": [1]}), ("is truncated", b'{"a":' + b"[" * 1_000_000),
        ]:
            with self.subTest(cause):
                self.assertIn(str(self.folder), self.refuses(cause, content))

    def test_a_file_cut_anywhere_is_truncated(self):
        for length in range(1, len(SOUND), 5):
            self.refuses("is truncated", SOUND[:length])

    def test_damage(self):
        for cause, document in [
            ("node_count is 4, but it has 3 nodes", changed("snapshot", "node_count", to=4)),
            ("edge_count is 4000000000, but it has 2", changed("snapshot", "edge_count", to=4 * 10**9)),
            ("node_count is not a whole number below", changed("snapshot", "node_count", to=10**18)),
            ("node_count is not a whole number", changed("snapshot", "node_count", to=-1)),
            ("no edge_count", changed("snapshot", "edge_count", to=None)),
            ('node_fields lack "self_size"', changed("snapshot", "meta", "node_fields", 3, to="size")),
            ("more than 32 edge_fields", changed("snapshot", "meta", "edge_fields", to=["x"] * 99)),
            ("last of its nodes is cut short", changed("nodes", -1, to=None)),
            ("it has 0 edges", changed("edges", to=None)),
            ("node 0 refers to string 0, but there are only 0", changed("strings", to=None)),
            ("strings hold something else", changed("strings", 0, to=1)),
            ("node 1 refers to type 99", changed("nodes", 7, to=99)),
            ("node 1 refers to string 99", changed("nodes", 8, to=99)),
            ("sizes add up", changed("nodes", 10, to=10**19 - 1)),
            ("claim more than its 2 edges", changed("nodes", 11, to=2**32 + 1)),
            ("claim fewer than its 2 edges", changed("nodes", 11, to=0)),
            ("edge 0 refers to type 99", changed("edges", 0, to=99)),
            ("edge 0 refers to string 99", changed("edges", 1, to=99)),
            ("edge 0 refers to node 3", changed("edges", 2, to=21)),
            ("edge 0 leads into the middle", changed("edges", 2, to=8)),
            ("no nodes", dict(sound(), nodes=[], edges=[],
                              snapshot=dict(sound()["snapshot"], node_count=0, edge_count=0))),
            *(("nodes hold something", changed("nodes", 3, to=bad)) for bad in (-1, 1.5, 10**30, "8", [8], {})),
        ]:
            with self.subTest(cause):
                self.refuses(cause, document)

    def test_random_damage_never_crashes(self):
        rng = random.Random(1)
        for _ in range(300):
            document = sound()
            table = document[rng.choice(["nodes", "edges"])]
            table[rng.randrange(len(table))] = rng.choice([0, 1, 2, 3, 7, 14, 2**32 - 1, 2**32, 2**61])
            result = self.attempt(*rng.choice([[], ["--why", "B"], [sound()]]), document)
            self.assertRegex(f"{result.returncode} {result.stderr}", r"\A(0 |1 tenure: .*\n)\Z")

    def test_command_lines(self):
        for cause, *arguments in [
            ("one snapshot",), ("one snapshot", "a", "b", "c"), ("--why needs a value", "a", "--why"),
            ("--why needs", "--why", "T", "a", "b"), ("not both", "--all", "--top=1", "a"), ("no option '-x'", "-x"),
            *(("above zero", "--top", bad, "a") for bad in ("0", "-1", "3x", "")),
        ]:
            self.refuses(cause, *arguments, status=2)


main()
