#!/usr/bin/env -S python3 -B
"""Opens reports in headless Chromium, and checks what it rendered."""

import html
import json
import os
import re
import shutil
import subprocess
from typing import Any

from report_support import HOSTILE, STORED, Case, Trace, main

# The report forbids scripts, so a page around it does the looking.
PROBE = """<!DOCTYPE html><pre></pre>
<iframe src=stored.html width=1200 height=900></iframe>
<iframe src=stored.html width=400 height=900 style=color-scheme:dark></iframe>
<iframe src=hostile.html width=1200 height=900></iframe>
<script>
const inside = (box, frame) => box.left >= frame.left - 1 && box.right <= frame.right + 1 &&
                               box.top >= frame.top - 3 && box.bottom <= frame.bottom + 1;
function look(view) {
    const page = view.document, all = (selector, root = page) => [...root.querySelectorAll(selector)];
    const painted = mark => {
        const style = view.getComputedStyle(mark), box = mark.getBBox();
        return box.width > 0 && [style.fill, style.stroke].includes(style.color);
    };
    return {
        title: page.title, text: page.body.innerText,
        ink: view.getComputedStyle(page.body).color,
        paper: view.getComputedStyle(page.body).backgroundColor,
        foreign: all("script, img, link, iframe, [src], [href]").length,
        overflows: page.documentElement.scrollWidth > view.innerWidth,
        marks: Object.fromEntries(all("svg").map(chart =>
            [chart.parentNode.id, all(".area, .line, .dots", chart).filter(painted).length])),
        strays: all("svg > *").filter(mark => !inside(mark.getBoundingClientRect(),
            mark.parentNode.getBoundingClientRect())).map(mark => mark.outerHTML),
    };
}
onload = () => document.querySelector("pre").textContent = JSON.stringify(Array.from(frames, look));
</script>"""


def brightness(colour: str) -> float:
    return sum(int(channel) for channel in re.findall(r"\d+", colour)[:3]) / 765


class Browser(Case):
    def render(self) -> Any:
        (self.folder / "probe.html").write_text(PROBE)
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                 "--disable-background-networking", "--disable-component-update",
                 "--allow-file-access-from-files", f"--user-data-dir={self.folder}/profile"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        browser = os.environ.get("CHROMIUM") or shutil.which("chromium")
        assert browser, "install chromium, or name it in CHROMIUM"
        dom = subprocess.run([browser, *flags, "--dump-dom", (self.folder / "probe.html").as_uri()],
                             capture_output=True, text=True, timeout=120, check=True).stdout
        return json.loads(html.unescape(dom.split("<pre>")[1].split("</pre>")[0]))

    def test_what_is_rendered(self) -> None:
        trace = Trace(HOSTILE).add("thread_name", tid=9, args={"name": HOSTILE})
        trace.pauses(5, 31, safepoint_ns=30_000_000, slowest_thread=9, cause=HOSTILE)
        (self.folder / "hostile.html").write_text(self.report(trace.end()[:-20]))
        (self.folder / "stored.html").write_text(self.report(STORED.read_text()))
        light, dark, hostile = self.render()

        for view in (light, dark, hostile):
            self.assertEqual(list(view["marks"]),
                             ["heap", "pauses", "distribution", "utilisation", "rates"])
            self.assertNotIn(0, view["marks"].values())
            self.assertEqual((view["strays"], view["overflows"], view["foreign"]), ([], False, 0))
        self.assertIn("Minimum mutator utilisation", light["text"])
        self.assertGreater(brightness(light["paper"]) - brightness(light["ink"]), 0.6)
        self.assertGreater(brightness(dark["ink"]) - brightness(dark["paper"]), 0.6)

        shown = HOSTILE.replace("\x1b", "\\u001b").replace("\u202e", "\\u202e")
        self.assertEqual(hostile["title"], shown + " - Tenure report")
        self.assertEqual(hostile["text"].count(shown), 2)
        self.assertIn("This trace was cut short", hostile["text"])


main()
