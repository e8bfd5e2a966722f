#!/usr/bin/env python3
"""Paths, growth, and names that try to be more than text."""
import json

from heap_support import ROOT, Graph, HeapTest, main


def rooted():
    graph = Graph()
    return graph, graph.add("(Registered roots)", 0, ROOT, 1, kind="synthetic")


def chain(graph, node, types):
    for name in types:
        node = graph.add(name, 16, node, "next")
    return node


class Why(HeapTest):
    def test_the_path_is_the_shortest_strong_one(self):
        graph, roots = rooted()
        far = chain(graph, roots, "ABC")
        table = graph.add("Table", 8, graph.add("App", 8, roots, "app"), "table")
        leak = graph.add("Leak", 8, far)
        graph.link(table, leak, 7)
        graph.link(roots, leak, kind="weak")
        self.assertEqual(self.text("--why", "Leak", graph).splitlines(), [
            "Leak: 1 object, retaining 8 B.", "", "1 is reached this way, which is the shortest:",
            "  (Registered roots)", "    app -> App @5", "    .table -> Table @6", "    [7] -> Leak @7"])

    def test_the_busiest_routes_follow_the_shortest(self):
        graph, roots = rooted()
        graph.add("Item", 8, roots, "current")
        app = graph.add("App", 8, roots, "app")
        for field, count in ("few", 2), ("many", 50):
            link = graph.add("Link", 16, app, field)
            for _ in range(count):
                graph.add("Item", 8, link, "item")
                link = chain(graph, link, ["Link"])
        paths = self.json("--why", "Item", graph)["paths"]
        self.assertEqual([(path["count"], [step["edge"] for step in path["steps"]]) for path in paths],
                         [(1, [1, "current"]), (50, [1, "app", "many", "item"]), (2, [1, "app", "few", "item"])])

    def test_a_repeated_step_is_one_line(self):
        graph, roots = rooted()
        chain(graph, graph.add("Link", 16, roots, "list"), ["Link"] * 5000 + ["End"])
        self.assertIn("    .next -> Link @5002  (5,000 times)\n    .next -> End", self.text("--why", "End", graph))

    def test_a_long_path_is_abridged_only_for_people(self):
        graph, roots = rooted()
        chain(graph, roots, ["A", "B"] * 500 + ["End"])
        self.assertIn("972 more steps", self.text("--why", "End", graph))
        self.assertEqual(len(self.json("--why", "End", graph)["paths"][0]["steps"]), 1002)

    def test_a_dead_type_has_no_path(self):
        graph = Graph()
        graph.add("Dead", 8)
        self.assertIn("nothing keeps", self.text("--why", "Dead", graph))
        self.assertEqual(self.json("--why", "Dead", graph)["paths"], [])

    def test_a_near_miss_gets_a_suggestion(self):
        graph, roots = rooted()
        chain(graph, roots, ["Listener", "struct session"])
        for typed, meant in ("listner", "Listener"), ("Session", "struct session"):
            self.refuses(f"Did you mean '{meant}'?", "--why", typed, graph)
        self.assertNotIn("mean", self.refuses("no objects of type 'Zebra'", "--why", "Zebra", graph))


class Growth(HeapTest):
    def test_types_are_matched_by_name_and_ranked_by_growth(self):
        old, new = Graph(), Graph()
        for graph, types in (old, "SGGGK"), (new, "NKKKKS"):
            for name in types:
                graph.add(name, 16, ROOT)
        result = self.json(old, new)
        self.assertEqual([(each["type"], each["old"]["count"], each["new"]["count"], each["growth"]["size"])
                          for each in result["types"]], [("K", 1, 4, 48), ("N", 0, 1, 16), ("G", 3, 0, -48)])
        self.assertRegex(self.text(old, new), r"\(\+16 B\)(.|\n)*\+48 B +\+48 B +\+3 +4  K\n")
        self.assertIn("No type changed", self.text(old, old))


class Names(HeapTest):
    def views(self, name):
        graph, roots = rooted()
        graph.add("Leaf", 8, graph.add(name, 8, roots, name), name)
        return [graph], ["--why", "Leaf", graph], [Graph(), graph]

    def test_names_stay_text(self):
        for name in ["\x1b[2J\x1b]0;title\x07", "a\nb\r\0c", "\x9b31m\x7f", "\u202egpj", '"},{\\', "%s%n",
                     "</script><b>&", "größe 🙂", "é" * 5000, ""]:
            for arguments in self.views(name):
                with self.subTest(name=name[:20]):
                    text, encoded = self.text(*arguments), self.text("--json", *arguments)
                    self.assertTrue(all(line.isprintable() for line in (text + encoded).split("\n")))
                    self.assertNotIn("a\nb", text)
                    self.assertNotIn("\ufffd", text)
                    self.assertNotIn("<", encoded)
                    self.assertIn(f'"type": {json.dumps(name)}', json.dumps(json.loads(encoded)))

    def test_what_is_not_utf8_is_replaced(self):
        document = json.dumps(self.views("NAME")[0][0].document()).encode()
        for bad in b"\xff", b"\xc0\xaf", b"\xe2\x82", b"\xed\xa0\x80", b"\\udc00":
            self.assertIn("x" + "\ufffd", self.text(document.replace(b"NAME", b"x" + bad)))

    def test_messages_stay_text_too(self):
        self.refuses("'Lis\\u001bt'?", "--why", "List", self.views("Lis\x1bt")[0][0])


main()
