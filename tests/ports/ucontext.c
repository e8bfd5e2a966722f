/* The functions of <ucontext.h>, which musl declares and does not have, as far as the tests of
 * fibers need them on x86-64: no signal mask, no uc_link, and two arguments. */
#include <stdarg.h>
#include <stdint.h>
#include <ucontext.h>

#if !defined(__GLIBC__) && defined(__x86_64__)

#define EACH_REGISTER(move) \
    move(rbx, 0) move(rbp, 8) move(r12, 16) move(r13, 24) move(r14, 32) move(r15, 40) move(rsp, 48)
#define SAVE(name, place) "mov %" #name ", 40 + " #place "(%rdi)\n"
#define RESTORE(name, place) "mov 40 + " #place "(%rsi), %" #name "\n"

_Static_assert(__builtin_offsetof(ucontext_t, uc_mcontext) == 40, "the registers start at 40");

/* clang-format off */
__asm__(".text\n"
        ".globl setcontext, swapcontext\n"
        "setcontext: mov %rdi, %rsi\n"
        "jmp 1f\n"
        "swapcontext:\n" EACH_REGISTER(SAVE)
        "1:\n" EACH_REGISTER(RESTORE)
        "mov %r12, %rdi\n" /* the arguments, for a context that is new */
        "mov %r13, %rsi\n"
        "xor %eax, %eax\n"
        "ret\n");
/* clang-format on */

/* Only to prepare for makecontext. */
int getcontext(ucontext_t *context) {
    *context = (ucontext_t){0};
    return 0;
}

void makecontext(ucontext_t *context, void (*body)(void), int count, ...) {
    enum { R12 = 2, RSP = 6 };
    uintptr_t end = (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    uintptr_t *top = (uintptr_t *)(end / 16 * 16) - 2;
    top[0] = (uintptr_t)body;
    top[1] = 0;
    context->uc_mcontext.gregs[RSP] = (greg_t)top;
    va_list arguments;
    va_start(arguments, count);
    for (int i = 0; i < count; i++)
        context->uc_mcontext.gregs[R12 + i] = va_arg(arguments, unsigned);
    va_end(arguments);
}

#endif
