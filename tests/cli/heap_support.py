"""Makes snapshots by hand, and runs `tenure heap` on them. The build folder is argv[1]."""
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
TENURE = BUILD / "bin/tenure"

NODE_FIELDS = ["type", "name", "id", "self_size", "edge_count", "trace_node_id", "detachedness"]
EDGE_FIELDS = ["type", "name_or_index", "to_node"]
NODE_KINDS = ["hidden", "array", "string", "object", "code", "closure", "native", "synthetic"]
EDGE_KINDS = ["context", "element", "property", "internal", "hidden", "shortcut", "weak"]
ROOT = 0


class Graph:
    """A node's id is its index."""

    def __init__(self):
        self.nodes = []
        self.edges = []
        self.add("", 0, kind="synthetic")

    def add(self, name, size, parent=None, label="field", kind="object"):
        self.nodes.append({"type": kind, "name": name, "self_size": size})
        self.edges.append([])
        node = len(self.nodes) - 1
        if parent is not None:
            self.link(parent, node, label)
        return node

    def link(self, source, target, label="field", kind=None):
        self.edges[source].append((kind or ("element" if isinstance(label, int) else "property"), label, target))

    def document(self, node_fields=NODE_FIELDS, edge_fields=EDGE_FIELDS):
        strings, nodes, edges, labels = [], [], [], {}

        def string(text):
            strings.append(text)
            return len(strings) - 1

        for index, node in enumerate(self.nodes):
            # Each node gets a string of its own, so types must be matched by their text.
            row = dict(node, type=NODE_KINDS.index(node["type"]), name=string(node["name"]), id=index,
                       edge_count=len(self.edges[index]))
            nodes += [row.get(field, 0) for field in node_fields]
            for kind, label, target in self.edges[index]:
                if isinstance(label, str) and label not in labels:
                    labels[label] = string(label)
                row = {"type": EDGE_KINDS.index(kind), "name_or_index": labels.get(label, label),
                       "to_node": target * len(node_fields)}
                edges += [row[field] for field in edge_fields]
        meta = {"node_fields": list(node_fields), "edge_fields": list(edge_fields),
                "node_types": [NODE_KINDS if field == "type" else "number" for field in node_fields],
                "edge_types": [EDGE_KINDS if field == "type" else "number" for field in edge_fields]}
        header = {"meta": meta, "node_count": len(self.nodes), "edge_count": sum(map(len, self.edges))}
        return {"snapshot": header, "nodes": nodes, "edges": edges, "strings": strings}


class HeapTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.saved = 0

    def save(self, content):
        """Writes a graph, a document or bytes to a new file."""
        if isinstance(content, Graph):
            content = content.document()
        self.saved += 1
        path = self.folder / f"{self.saved}.heapsnapshot"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    def attempt(self, *arguments):
        words = [self.save(each) if isinstance(each, (Graph, dict, bytes)) else each for each in arguments]
        return subprocess.run([TENURE, "heap", *words], capture_output=True, encoding="utf-8", timeout=60)

    def text(self, *arguments):
        result = self.attempt(*arguments)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def json(self, *arguments):
        return json.loads(self.text("--json", *arguments))

    def retained(self, snapshot):
        """By object's id, and by type."""
        result = self.json("--all", snapshot)
        return ({each["id"]: each["retained"] for each in result["objects"]},
                {each["type"]: each["retained"] for each in result["types"]})

    def refuses(self, cause, *arguments, status=1):
        result = self.attempt(*arguments)
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        self.assertIn(cause, result.stderr)
        return result.stderr


def main():
    unittest.main(argv=sys.argv[:1])
