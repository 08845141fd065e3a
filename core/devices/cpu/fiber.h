/* Switching stacks in user space. swapcontext() would make a system call each time. */
#ifndef CORE_DEVICES_CPU_FIBER_H
#define CORE_DEVICES_CPU_FIBER_H

#include <stddef.h>

#if !defined(__x86_64__)
#include <ucontext.h>
#endif

/* A zeroed fiber stands for the thread's own stack, and needs no gda_fiber_prepare. */
struct gda_fiber {
#if defined(__x86_64__)
    void *stack_pointer;
#else
    ucontext_t context;
#endif
    void (*entry)(void);
    const void *stack;
    size_t stack_bytes;
};

/* `entry` must not return. */
void gda_fiber_prepare(struct gda_fiber *fiber, void *stack, size_t bytes, void (*entry)(void));
void gda_fiber_switch(struct gda_fiber *from, struct gda_fiber *to);

#endif
