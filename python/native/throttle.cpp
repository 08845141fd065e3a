#include "throttle.hpp"

#include "world.hpp"

#include <gdashmem/streams.h>

#include <cstring>
#include <unistd.h>

namespace
{

/* A stream holds about 1,000 launches, which leaves the program 100 between two calls. */
constexpr size_t most_calls = 8;
constexpr useconds_t poll_period_us = 20;

gda_status await(gda_event event)
{
    gda_status status;

    while ((status = gda_event_query(event)) == GDA_AGAIN && !PyErr_CheckSignals()) {
        nb::gil_scoped_release release;

        usleep(poll_period_us);
    }
    return status;
}

} // namespace

Throttle::Throttle(gda_world *world)
{
    if (strcmp(gda_device_name(), "cuda") != 0)
        return;
    for (int pe = 0; pe < gda_team_size(world, GDA_TEAM_WORLD); pe++)
        if (const char *provider = gda_provider_name(world, pe))
            is_needed |= strcmp(provider, "ro") == 0;
}

void Throttle::admit(gda_stream stream)
{
    bool is_capturing = false;
    gda_status status = GDA_OK;
    gda_event event = nullptr;

    if (!is_needed)
        return;
    check(gda_stream_is_capturing(stream, &is_capturing));
    if (is_capturing)
        return;
    std::deque<gda_event> &queued = calls[stream];

    if (queued.size() < most_calls) {
        check(gda_event_create(&event));
    } else {
        event = queued.front();
        queued.pop_front();
        status = await(event);
    }
    queued.push_back(event);
    if (status == GDA_AGAIN)
        throw nb::python_error();
    check(status == GDA_OK ? gda_event_record(event, stream) : status);
}

void Throttle::close()
{
    for (const auto &[stream, queued] : calls)
        for (gda_event event : queued)
            gda_event_destroy(event);
    calls.clear();
}
