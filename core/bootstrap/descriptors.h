/*
 * The bootstrap network's descriptors, which a forked child closes. PEs notice a death by the end
 * of its links, and a child's copies would keep those open.
 */
#ifndef CORE_BOOTSTRAP_DESCRIPTORS_H
#define CORE_BOOTSTRAP_DESCRIPTORS_H

/* Call these before and after opening one. The second gives its argument, or -1 with errno set. */
void gda_descriptor_begin(void);
int gda_descriptor_end(int fd);

void gda_descriptor_close(int fd); /* takes -1 */

#endif
