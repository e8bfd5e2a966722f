#!/usr/bin/env python3
"""The three commands of docs/leaks.md print what the page says."""
import os
import re
import subprocess
from pathlib import Path

from heap_support import BUILD, TENURE, HeapTest, main


def without_ids(text):
    return re.sub(r"@\d+", "@", text)


class LeakPage(HeapTest):
    def test_the_commands_find_the_leak(self):
        blocks = re.findall(r"```console\n\$ (.*?)\n(.*?)```", Path("docs/leaks.md").read_text(), re.DOTALL)
        self.assertEqual(len(blocks), 3)
        (self.folder / "leak").symlink_to(BUILD / "examples/leak")
        environment = dict(os.environ, PATH=f"{TENURE.parent}:{os.environ['PATH']}")
        for command, expected in blocks:
            output = subprocess.check_output(command, shell=True, cwd=self.folder, env=environment, text=True,
                                             timeout=60)
            self.assertEqual(without_ids(output), without_ids(expected))


main()
