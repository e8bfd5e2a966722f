#include "page.h"

#include <string.h>

/* A series' class sets `color`, which its marks and its key both use. */
static const char style_sheet[] =
    ":root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2330;--dim:#5a6575;"
    "--edge:#dfe3e9;--young:#5aa9e6;--old:#2a62ab;--full:#d9620f;--assist:#169873;"
    "--spare:#dde3eb;--alarm:#c0302b}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#12161c;--card:#1b212a;--ink:#e5e9ef;"
    "--dim:#9aa6b6;--edge:#303946;--young:#6cb6ee;--old:#3970b8;--full:#f5994a;--assist:#40c9a0;"
    "--spare:#333e4d;--alarm:#ff8078}}\n"
    "*{box-sizing:border-box}\n"
    "body{margin:0 auto;padding:24px;max-width:1122px;background:var(--page);color:var(--ink);"
    "font:14px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "h1{margin:0;font-size:24px}h2,h3{margin:0;font-size:15px}p{margin:2px 0 0}\n"
    "header p,.note,dt,dd+dd,th{color:var(--dim);font-size:13px;font-weight:400}\n"
    "main{display:grid;grid-template-columns:repeat(2,minmax(0,1fr));gap:12px;margin-top:16px}\n"
    "section,dl div{background:var(--card);border:1px solid var(--edge);border-radius:8px;"
    "padding:12px 16px}\n"
    "section{overflow-x:auto}.wide,dl{grid-column:1/-1}\n"
    "dl{display:grid;grid-template-columns:repeat(auto-fit,minmax(160px,1fr));gap:12px;margin:0}\n"
    "dd{margin:0}dt+dd{font-size:22px;font-weight:600}\n"
    "#advice,#cut-short{border-left:4px solid var(--full)}#advice p+h3{margin-top:10px}\n"
    "section header{display:flex;flex-wrap:wrap;gap:0 14px;align-items:baseline}\n"
    "section header h2{margin-right:auto}\n"
    ".key{font-size:13px}.key i{display:inline-block;width:10px;height:10px;margin-right:5px;"
    "border-radius:2px;background:currentColor}\n"
    ".young{color:var(--young)}.old{color:var(--old)}.full,.live{color:var(--full)}"
    ".assist{color:var(--assist)}.spare{color:var(--spare)}\n"
    "svg{display:block;width:100%;margin-top:6px}.wide svg{min-width:720px}\n"
    "text{font-size:12px;fill:var(--dim)}.grid{stroke:var(--edge)}.area{fill:currentColor}\n"
    ".line{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round}\n"
    ".dots{stroke:currentColor;stroke-width:7;stroke-linecap:round}.many{stroke-width:4.5}\n"
    "path.rule{stroke:var(--alarm);stroke-dasharray:5 4}\n"
    "text.rule{fill:var(--alarm);stroke:var(--card);stroke-width:3;paint-order:stroke}\n"
    "table{width:100%;margin-top:6px;border-collapse:collapse;font-variant-numeric:tabular-nums;"
    "overflow-wrap:normal}\n"
    "th,td{padding:4px 0 4px 12px;text-align:right;white-space:nowrap}"
    "td{border-top:1px solid var(--edge)}\n"
    "tr>:first-child{padding-left:0;text-align:left;white-space:normal}\n"
    "@media(max-width:800px){body{padding:12px}section{grid-column:1/-1}}\n";

void put_text(FILE *out, const char *text) { put_html(out, text, strlen(text)); }

void page_begin(FILE *out, const char *title) {
    put(out, "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
             "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
             "<meta http-equiv='Content-Security-Policy' "
             "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>");
    put_text(out, title);
    put(out, " - Tenure report</title>\n<style>\n%s</style>\n</head>\n<body>\n", style_sheet);
}

void page_end(FILE *out) { put(out, "</body>\n</html>\n"); }
