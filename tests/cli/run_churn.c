/* run_churn [die | twice]: makes garbage, for `tenure run` to sum up. It can then kill itself, or
 * make a second heap. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <tenure.h>

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "";
    tn_heap *heap = tn_heap_create(NULL);
    if (!heap) return 1;
    tn_thread *self = tn_attach(heap);
    tn_type bytes = tn_define_array(heap, TN_DEFINE(heap, char));
    for (int i = 0; i < 200000; i++) {
        if (!tn_new_array(self, bytes, 200)) return 1;
    }
    if (strcmp(ending, "die") == 0) (void)raise(SIGKILL);
    if (strcmp(ending, "twice") == 0 && !tn_heap_create(NULL)) return 1;
    puts("done");
    return 0;
}
