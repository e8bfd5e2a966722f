/* The method area. Unloading is nothing but collection:
 *
 *   instance -> class -> superclass, loader, class object, statics, constants, memory, charge
 *   loader -> its classes, the runtime's loader object, the area
 *
 * A charge is what a class counts for under the area's limit. Its destructor gives that back. */
#ifndef TENURE_AREA_H
#define TENURE_AREA_H

#include "runtime/table.h"

/* Outside the heap, since destructors use it. The area and each charge hold it. */
typedef struct area_account {
    tn_area_stats stats;
    size_t holders;
} area_account;

struct tn_area {
    table symbols;
    area_account *account;
    tn_type symbol, loader, class_record, references, memory, constant, charge;
};

struct tn_loader {
    table classes;
    tn_area *area;
    void *object;
    bool permanent;
};

struct tn_class_charge {
    area_account *account;
    size_t bytes; /* zero if its class could not be made */
};

/* A class has a list of these. */
struct tn_class_memory {
    struct tn_class_memory *next;
    char bytes[];
};

typedef struct added_constant {
    struct tn_class_memory *next;
    void *value;
} added_constant;

/* Adds to a charge, collecting if need be. Returns false at the limit. Safepoint. */
INTERNAL bool area_charge(tn_thread *self, struct tn_class_charge *charge, size_t bytes);
INTERNAL void area_refund(struct tn_class_charge *charge, size_t bytes);
INTERNAL struct tn_class_charge *area_new_charge(tn_thread *self, const tn_area *area);

#endif
