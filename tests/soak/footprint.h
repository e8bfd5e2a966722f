/* What the process holds of the system's resources. */
#ifndef SOAK_FOOTPRINT_H
#define SOAK_FOOTPRINT_H

#include <stddef.h>

typedef struct footprint {
    size_t resident_kib;
    size_t mapped_mib, mappings; /* a leak may not show in the count, since neighbours merge */
    size_t descriptors, threads;
} footprint;

/* It first has malloc give back what it can. */
footprint measure_footprint(void);

/* Aborts if the process holds more than it did, beyond `slack`. Returns what it holds. */
footprint expect_flat(const char *over, footprint before, footprint slack);

void print_footprint(const char *when, footprint held);

#endif
