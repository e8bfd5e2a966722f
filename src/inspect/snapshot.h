/* Writes the heap in V8's format, as docs/formats.md describes. */
#ifndef TENURE_SNAPSHOT_H
#define TENURE_SNAPSHOT_H

#include "base/output.h"
#include "inspect/census.h"

/* The world is stopped and flushed. Returns false if there was no memory. */
INTERNAL bool snapshot_write(const world *threads, output *to, const tn_names *names,
                             bool contents);

#endif
