/* Fuzzes the JVM's translator with bare bytecode, which unlike that in a class file can grow
 * freely. It takes the place of a method's own, so that class's constants are there to be named. */
#include "fuzz.h"
#include "jvm.h"

/* The bytes that come before the code. */
enum { WHICH_METHOD, SHAPE, TRY_START, TRY_END, HANDLER, HEADER };

static void replace_code(Thread *t, Method *method, const uint8_t *header, size_t length) {
    method->bytecode = memcpy(scratch(t, length, 1), header + HEADER, length);
    method->bytecode_length = (uint16_t)length;
    method->code_attributes = NULL;
    method->max_stack = header[SHAPE] & 1 ? 4 : 70;
    method->max_locals = header[SHAPE] & 2 ? 62 : 300;
    if (header[SHAPE] & 4) method->flags |= ACC_SYNCHRONIZED;

    uint8_t *handler = scratch(t, 8, 1);
    for (size_t i = 0; i < 3; i++) handler[2 * i + 1] = (uint8_t)(header[TRY_START + i] % length);
    method->handlers = handler;
    method->handler_count = handler[1] < handler[3];
}

static void exercise_bytecode(Thread *t, void *data) {
    const Bytes *input = data;
    Class *class = try_to_define(t, read_app_class(t, "DamagedClasses$Rich"));
    REQUIRE(class);
    Method *method = &class->file.methods[input->start[WHICH_METHOD] % class->file.method_count];
    replace_code(t, method, input->start, input->length - HEADER);
    exercise_method(t, method);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return size > HEADER && size <= UINT16_MAX ? fuzz_in_jvm(exercise_bytecode, data, size) : 0;
}
