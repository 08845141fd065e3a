/*
 * How bitcode for Triton declares its calls. Triton passes pointers as integers and wants a result.
 * None is marked `used`, so a kernel keeps only those that it calls.
 */
#ifndef PYTHON_BITCODE_EXPORT_H
#define PYTHON_BITCODE_EXPORT_H

#define EXPORT extern "C" __device__

/* Inlined on an AMD GPU, a call's locals would move to LDS that Triton does not account for. */
#define EXPORT_OUT_OF_LINE EXPORT __attribute__((noinline))

#endif
