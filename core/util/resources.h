/* The process's descriptors and resource limits. */
#ifndef CORE_UTIL_RESOURCES_H
#define CORE_UTIL_RESOURCES_H

/*
 * Call before opening a descriptor that stays open. If stdin, stdout or stderr is closed, the new
 * one would take its number, and the program's output with it. This fills such a gap with a
 * descriptor on which I/O still fails.
 */
void gda_reserve_standard_descriptors(void);

/* The remedy for an errno that a resource limit has caused, such as "Raise `ulimit -n`". */
const char *gda_limit_remedy(int error, const char *otherwise);

#endif
