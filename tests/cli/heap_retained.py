#!/usr/bin/env python3
"""Retained sizes, against known answers and against their definition."""
import random

from heap_support import EDGE_FIELDS, NODE_FIELDS, ROOT, Graph, HeapTest, main


def reachable(graph, without=None):
    seen, waiting = {ROOT}, [ROOT]
    while waiting:
        for kind, _, target in graph.edges[waiting.pop()]:
            if kind != "weak" and target != without and target not in seen:
                seen.add(target)
                waiting.append(target)
    return seen


def retained_by_definition(graph):
    def size(nodes):
        return sum(graph.nodes[node]["self_size"] for node in nodes)

    live = reachable(graph)
    freed = {node: live - reachable(graph, without=node) for node in live - {ROOT}}
    by_type = {}
    for node, lost in freed.items():
        by_type.setdefault(graph.nodes[node]["name"], set()).update(lost)
    return ({node: size(lost) for node, lost in freed.items()},
            {name: size(lost) for name, lost in by_type.items()})


def random_graph(rng):
    graph, count, reach = Graph(), rng.randint(1, 90), rng.choice([1, 3, 90])
    for node in range(1, count + 1):
        parent = rng.randint(max(0, node - reach), node - 1) if rng.random() < 0.97 else None
        graph.add(rng.choice("ABCDE"), rng.randrange(1 << rng.choice([4, 12, 20, 40])), parent)
    for _ in range(int(count * rng.choice([0.1, 0.5, 2]))):
        graph.link(rng.randint(0, count), rng.randint(0, count), kind=rng.choice(["property"] * 5 + ["weak"]))
    for edges in graph.edges:
        rng.shuffle(edges)
    return graph


def diamond():
    graph = Graph()
    top = graph.add("Top", 1, ROOT)
    left, right = graph.add("Side", 10, top), graph.add("Side", 100, top)
    graph.link(right, graph.add("Bottom", 1000, left))
    return graph


def add_list(graph, length):
    node = ROOT
    for _ in range(length):
        node = graph.add("Link", 16, node, "next")
    return node


class Retained(HeapTest):
    def test_a_shared_object_belongs_to_the_common_dominator(self):
        self.assertEqual(self.retained(diamond()),
                         ({1: 1111, 2: 10, 3: 100, 4: 1000}, {"Top": 1111, "Side": 110, "Bottom": 1000}))

    def test_a_list_counts_once_and_is_shown_by_its_head(self):
        graph = Graph()
        graph.link(add_list(graph, 5), 1)
        result = self.json(graph)
        self.assertEqual(result["types"], [{"type": "Link", "count": 5, "size": 80, "retained": 80}])
        self.assertEqual([each["id"] for each in result["objects"]], [1])

    def test_weak_and_shortcut_edges_retain_nothing_but_from_the_root(self):
        graph = Graph()
        owner = graph.add("Owner", 1)
        graph.link(ROOT, owner, kind="shortcut")
        owned, watcher = graph.add("Owned", 10, owner), graph.add("Watcher", 100, ROOT)
        graph.link(watcher, owned, kind="weak")
        graph.link(watcher, owned, kind="shortcut")
        graph.link(watcher, graph.add("Dead", 1000), kind="weak")
        self.assertEqual(self.retained(graph)[1], {"Owner": 11, "Owned": 10, "Watcher": 100})
        self.assertEqual(self.json(graph)["unreachable"], {"count": 1, "size": 1000})

    def test_fields_are_found_by_name(self):
        document = diamond().document(["new"] + NODE_FIELDS[4::-1], EDGE_FIELDS[::-1])
        self.assertEqual(self.retained(document), self.retained(diamond()))

    def test_a_heap_may_be_empty(self):
        self.assertEqual(self.text(Graph()), "0 B in 0 objects.\n")

    def test_random_graphs_agree_with_the_definition(self):
        for seed in range(250):
            with self.subTest(seed=seed):
                graph = random_graph(random.Random(seed))
                self.assertEqual(self.retained(graph), retained_by_definition(graph))

    def test_top_gives_the_first_rows_of_the_whole_table(self):
        rng, graph = random.Random(1), Graph()
        for index in range(300):
            graph.add(f"T{index}", rng.randrange(100), ROOT)
        whole = self.json("--all", graph)
        sizes = [each["retained"] for each in whole["objects"]]
        self.assertEqual(sizes, sorted(sizes, reverse=True))
        for top in 1, 7, 299, 1000:
            part = self.json(f"--top={top}", graph)
            self.assertEqual((part["types"], part["objects"]), (whole["types"][:top], whole["objects"][:top]))

    def test_a_deep_graph_takes_neither_stack_nor_quadratic_time(self):
        graph, length = Graph(), 150_000
        tail = add_list(graph, length)
        graph.link(tail, 1)
        for index in range(length):
            graph.link(ROOT, graph.add("Leaf", 8, tail, index), index)
        types = {each["type"]: each["retained"] for each in self.json(graph)["types"]}
        self.assertEqual(types, {"Link": 16 * length, "Leaf": 8 * length})


main()
