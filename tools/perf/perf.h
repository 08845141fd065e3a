/* What the benchmarks of gdashmem-perf share. */
#ifndef TOOLS_PERF_PERF_H
#define TOOLS_PERF_PERF_H

#include <gdashmem/kernel.h>

struct options {
    bool csv;
    size_t max_bytes;
    unsigned groups;
    const char *nic; /* for `post`; null for all */
};

extern struct options chosen;

/* These end the program. */
void must(gda_status status);
void give_up(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/* Cells are separated by commas. The first row names the columns. */
void print_row(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The median of some runs of a kernel. `prepare` and `check` run before and after each, untimed. */
struct timed_kernel {
    const struct gda_kernel *kernel;
    struct gda_launch launch;
    const void *argument;
    void (*prepare)(const void *argument), (*check)(const void *argument);
};

double median_microseconds(struct timed_kernel timed);

/* post.c */
void measure_posting(void);

/* sweeps.c. False if there is no sweep of that name. */
bool is_sweep(const char *name);
void run_sweeps(char **names, int count);

#endif
