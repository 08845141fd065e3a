/*
 * TCP with deadlines. All descriptors are non-blocking and close on exec. Close them
 * with gda_descriptor_close.
 */
#ifndef CORE_BOOTSTRAP_SOCKET_H
#define CORE_BOOTSTRAP_SOCKET_H

#include "descriptors.h"
#include <gdashmem/util.h>

#include <gdashmem/settings.h>
#include <netinet/in.h>

union gda_endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum {
    GDA_ENDPOINT_TEXT = INET6_ADDRSTRLEN + 16,
};

union gda_endpoint gda_loopback_endpoint(void);

/* The address at which other hosts can reach this one, by the BOOTSTRAP_SOCKET settings. */
gda_status gda_find_own_endpoint(const struct gda_settings *settings, union gda_endpoint *endpoint);

const char *gda_format_endpoint(const union gda_endpoint *endpoint,
                                char text[static GDA_ENDPOINT_TEXT]);

/* Listens on any free port of the endpoint's address, and fills the port in. */
gda_status gda_listen(union gda_endpoint *endpoint, int *fd);

/* These give -1 or false, with errno set. A closed stream is ECONNRESET. */
int gda_connect(const union gda_endpoint *endpoint, uint64_t deadline);
bool gda_send_all(int fd, const void *data, size_t bytes, uint64_t deadline);
bool gda_receive_all(int fd, void *data, size_t bytes, uint64_t deadline);

/* Adds what has arrived to data[*have, bytes), without waiting. False if the stream has ended. */
bool gda_receive_some(int fd, void *data, size_t bytes, size_t *have);

/* Makes sure that the process may open about this many more descriptors, if the hard limit does. */
void gda_make_room_for_sockets(size_t count);

#endif
