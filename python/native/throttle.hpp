/*
 * Keeps a stream from filling up. A CUDA launch that finds no room blocks every copy in the
 * process, and over `ro` the kernels that would make room wait for the proxy's copies.
 */
#ifndef PYTHON_NATIVE_THROTTLE_HPP
#define PYTHON_NATIVE_THROTTLE_HPP

#include <gdashmem/bindings.h>
#include <gdashmem/kernel.h>

#include <deque>
#include <map>

class Throttle
{
  public:
    explicit Throttle(gda_world *world);

    /* Before a call on `stream`, waits until few enough are unfinished there. It needs the GIL. */
    void admit(gda_stream stream);

    /* Nothing else frees the events, since a forked child must not. */
    void close();

  private:
    bool is_needed = false;
    std::map<gda_stream, std::deque<gda_event>> calls; /* an event before each, oldest first */
};

#endif
