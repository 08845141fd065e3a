#include "fiber.h"

#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#else
#define ASAN_UNPOISON_MEMORY_REGION(stack, bytes)
#define __sanitizer_start_switch_fiber(saved, stack, bytes)
#define __sanitizer_finish_switch_fiber(saved, stack, bytes)
#endif

static _Thread_local __attribute__((tls_model("initial-exec"))) struct gda_fiber *leaving,
    *entering;

static void arrive(void)
{
    __sanitizer_finish_switch_fiber(NULL, &leaving->stack, &leaving->stack_bytes);
}

static void start(void)
{
    arrive();
    entering->entry();
}

#if defined(__x86_64__)

enum {
    SAVED_REGISTERS = 6,
};

void gda_swap_stacks(void **save, void *load);

__asm__(".text\n"
        ".hidden gda_swap_stacks\n"
        ".globl gda_swap_stacks\n"
        ".type gda_swap_stacks, @function\n"
        "gda_swap_stacks:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n");

/* As if start() had been called from address 0, where backtraces then end. */
static void prepare_stack(struct gda_fiber *fiber, char *stack, size_t bytes)
{
    void (*frame[SAVED_REGISTERS + 2])(void) = {[SAVED_REGISTERS] = start};

    fiber->stack_pointer = memcpy(stack + bytes - sizeof(frame), (void *)frame, sizeof(frame));
}

static void swap(struct gda_fiber *from, struct gda_fiber *to)
{
    gda_swap_stacks(&from->stack_pointer, to->stack_pointer);
}

#else

static void prepare_stack(struct gda_fiber *fiber, char *stack, size_t bytes)
{
    getcontext(&fiber->context);
    fiber->context.uc_stack.ss_sp = stack;
    fiber->context.uc_stack.ss_size = bytes;
    makecontext(&fiber->context, start, 0);
}

static void swap(struct gda_fiber *from, struct gda_fiber *to)
{
    swapcontext(&from->context, &to->context);
}

#endif

void gda_fiber_prepare(struct gda_fiber *fiber, void *stack, size_t bytes, void (*entry)(void))
{
    ASAN_UNPOISON_MEMORY_REGION(stack, bytes);
    fiber->entry = entry;
    fiber->stack = stack;
    fiber->stack_bytes = bytes;
    prepare_stack(fiber, stack, bytes);
}

void gda_fiber_switch(struct gda_fiber *from, struct gda_fiber *to)
{
    leaving = from;
    entering = to;
    __sanitizer_start_switch_fiber(NULL, to->stack, to->stack_bytes);
    swap(from, to);
    arrive();
}
