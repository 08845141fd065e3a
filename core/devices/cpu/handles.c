#include "handles.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *trees[GDA_HANDLE_KINDS];

static int compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static gda_status refuse(enum gda_handle_kind kind, const void *handle)
{
    return gda_fail(
        GDA_ERR_INVALID,
        "the %s %p was destroyed, or never created. Destroy it once, after its last use",
        kind == GDA_HANDLE_STREAM ? "stream" : "event", handle);
}

gda_status gda_handle_create(enum gda_handle_kind kind, size_t bytes, void **handle)
{
    void *object = calloc(1, bytes);
    bool added;

    pthread_mutex_lock(&lock);
    added = object && tsearch(object, &trees[kind], compare);
    pthread_mutex_unlock(&lock);
    *handle = added ? object : NULL;
    if (added)
        return GDA_OK;
    free(object);
    return gda_out_of_memory();
}

gda_status gda_handle_forget(enum gda_handle_kind kind, const void *handle)
{
    bool found;

    pthread_mutex_lock(&lock);
    found = tdelete(handle, &trees[kind], compare) != NULL;
    pthread_mutex_unlock(&lock);
    return found ? GDA_OK : refuse(kind, handle);
}

gda_status gda_handle_check(enum gda_handle_kind kind, const void *handle)
{
    bool found;

    if (!handle && kind == GDA_HANDLE_STREAM)
        return GDA_OK;
    pthread_mutex_lock(&lock);
    found = tfind(handle, &trees[kind], compare) != NULL;
    pthread_mutex_unlock(&lock);
    return found ? GDA_OK : refuse(kind, handle);
}
