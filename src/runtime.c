/* The runtime kit as one translation unit. It sees only the public headers. */
#define TN_PRECISE_ONLY
#define INTERNAL static __attribute__((unused))

#include "runtime/area.c"
#include "runtime/classes.c"
#include "runtime/counted.c"
#include "runtime/frame_objects.c"
#include "runtime/interning.c"
#include "runtime/monitors.c"
#include "runtime/stack.c"
#include "runtime/table.c"
#include "runtime/waiting.c"
