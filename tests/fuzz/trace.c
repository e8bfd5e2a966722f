/* Fuzzes the reader of traces, the summary of `tenure run`, and the report. Each number on the page
 * is a number, and no name brings markup with it. */
#include "command.h"
#include "fuzz.h"
#include "summary.h"

#include <string.h>

static void summarise_and_report(const char *path) {
    summarise_one(path, &(summary_options){.report = "-"});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *page = run_command(summarise_and_report, set_input(data, size));
    if (!page) return 0;
    REQUIRE(strstr(page, "</html>") && !strstr(page, "<script"));
    /* A name may have these letters, or escapes that spell them. */
    if (memmem(data, size, "nan", 3) || memmem(data, size, "inf", 3) || memchr(data, '\\', size))
        return 0;
    REQUIRE(!strstr(page, "nan") && !strstr(page, "inf"));
    return 0;
}
