/* The parts of docs/runtime.md, as a runtime would use them. The thread is precise, so whatever it
 * needs across a safepoint is in a frame or a root. */
#include <stdio.h>
#include <stdlib.h>
#include <tenure/runtime.h>

typedef struct Box {
    tn_class *class;
    struct Box *next;
    long value;
} Box;

static tn_heap *heap;
static tn_thread *self;
static tn_area *area;
static tn_interner *boxes;

static void *checked(void *made) {
    if (made) return made;
    (void)fputs("out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static tn_class *load_box_class(void) {
    tn_loader *loader = checked(tn_loader_new(self, area, NULL, false));
    tn_class_layout layout = {.name = "Box", .instance_size = sizeof(Box), .static_count = 1};
    layout.references = (size_t[]){offsetof(Box, next)};
    layout.reference_count = 1;
    tn_class *made = checked(tn_class_new(self, loader, &layout));
    return checked(tn_loader_add(self, loader, made));
}

/* Returns -1 if the stack overflows. */
static long sum_to(tn_stack *stack, tn_class *box_class, long n) {
    tn_frame *frame = tn_frame_push(stack, "sum_to", box_class, 1, 0);
    if (!frame) return -1;
    Box *box = checked(tn_instance_new(self, box_class));
    box->value = n;
    tn_set(frame, 0, (tn_slot){.reference = box}, true);
    long rest = n ? sum_to(stack, box_class, n - 1) : 0;
    box = frame->slots[0].reference; /* it may have moved */
    long sum = rest < 0 ? rest : rest + box->value;
    tn_frame_pop(stack);
    return sum;
}

static long count_in_frame(tn_stack *stack, tn_class *box_class) {
    long total = 0;
    for (long i = 0; i < 1000; i++) {
        Box *temporary = checked(tn_frame_instance_new(stack, box_class, 0));
        total += ++temporary->value;
    }
    return total;
}

static bool same_value(const void *object, const void *key) {
    return ((const Box *)object)->value == ((const Box *)key)->value;
}

static Box *canonical_box(tn_class *box_class, long value) {
    Box *box = checked(tn_instance_new(self, box_class));
    box->value = value;
    return checked(tn_intern(self, boxes, box, tn_hash_bytes(&value, sizeof value), same_value));
}

static bool wait_briefly(tn_monitors *monitors, const tn_handle *lock) {
    if (!tn_monitor_enter(self, monitors, lock->object)) return false;
    tn_waking woken = tn_monitor_wait(self, monitors, lock->object, TN_MILLISECONDS(1), NULL);
    tn_monitor_exit(self, monitors, lock->object);
    return woken == TN_TIMED_OUT;
}

typedef struct File {
    tn_counted counted;
    FILE *stream;
} File;

static void close_file(tn_thread *thread, void *object) {
    (void)thread;
    if (((File *)object)->stream) (void)fclose(((File *)object)->stream);
}

static bool use_a_file(void) {
    File *file = checked(tn_counted_new(self, TN_DEFINE(heap, File), close_file));
    file->stream = fopen("/dev/null", "r");
    bool opened = file->stream;
    tn_release(self, file); /* closes it now */
    return opened;
}

int main(void) {
    heap = checked(tn_heap_create(NULL));
    self = checked(tn_attach_precise(heap));
    checked(TN_ADD_ROOT(heap, area));
    checked(TN_ADD_ROOT(heap, boxes));
    area = checked(tn_area_new(self, 16 << 20));
    boxes = checked(tn_interner_new(self));
    tn_monitors *monitors = checked(tn_monitors_new(heap));
    tn_stack *stack = checked(tn_stack_new(self, 64 << 10, NULL));

    tn_class *box_class = load_box_class();
    checked(tn_frame_push(stack, "main", box_class, 0, 0));
    printf("%ld ", sum_to(stack, box_class, 100000));
    printf("%ld ", sum_to(stack, box_class, 100));
    printf("%ld ", count_in_frame(stack, box_class));
    tn_handle *seven = checked(tn_local_new(stack, canonical_box(box_class, 7)));
    Box *again = canonical_box(box_class, 7);
    printf("%d ", again == seven->object);
    printf("%d ", wait_briefly(monitors, seven) && use_a_file());
    tn_frame_pop(stack);

    tn_collect(self);
    printf("%d\n", (int)tn_area_stats_of(area).classes_unloaded);
    tn_stack_free(stack);
    tn_monitors_free(monitors);
    tn_heap_destroy(heap);
    return 0;
}
