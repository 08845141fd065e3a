/* Puts and gets. */
#include "layer.h"

enum {
    SPAN_BYTES = 16 << 10, /* what a strided get reads at once */
    DENSE_STEP = 512,      /* beyond this, the gaps are not worth reading */
};

static void put(void *to, const void *from, size_t bytes, int pe, bool blocking)
{
    gda_shmem_put(OSH_QUEUES, to, from, bytes, pe, GDA_THREAD, blocking);
}

/* Constants are not registered, but they are the same on every PE. */
void osh_get(void *to, const void *from, size_t bytes, int pe, bool blocking)
{
    const gda_world *world = osh_world("a get");

    if (!gda_within((uintptr_t)world->heap.base, world->heap.allocator.capacity, from, bytes) &&
        to && osh_is_constant(from, bytes) && pshmem_pe_accessible(pe))
        memcpy(to, from, bytes);
    else
        gda_shmem_get(OSH_QUEUES, to, from, bytes, pe, GDA_THREAD, blocking);
}

/* The slow paths take and give values, so that the fast ones need no stack. */
GDA_COLD void put_bits(void *to, uint64_t bits, unsigned size, int pe)
{
    if ((uintptr_t)to % size)
        put(to, &bits, size, pe, true);
    else
        gda_shmem_p(OSH_QUEUES, to, bits, size, pe);
}

GDA_COLD uint64_t get_bits(const void *from, unsigned size, int pe)
{
    uint64_t bits = 0;

    if ((uintptr_t)from % size == 0 && !osh_is_constant(from, size))
        return gda_shmem_g(OSH_QUEUES, from, size, pe);
    osh_get(&bits, from, size, pe, true);
    return bits;
}

/* Without optimisation, gcc also warns about the copies that a larger element never reaches. */
#define WORD_BYTES(size) ((size) < sizeof(uint64_t) ? (size) : sizeof(uint64_t))

GDA_FN void put_element(void *to, const void *from, unsigned size, int pe)
{
    uint64_t bits = 0;
    void *word;

    if (size > sizeof(bits)) {
        put(to, from, size, pe, true);
        return;
    }
    memcpy(&bits, from, WORD_BYTES(size));
    if (osh_find_word(to, size, pe, &word))
        gda_store_system(word, size, bits);
    else
        put_bits(to, bits, size, pe);
}

GDA_FN void get_element(void *to, const void *from, unsigned size, int pe)
{
    uint64_t bits;
    void *word;

    if (size > sizeof(bits)) {
        osh_get(to, from, size, pe, true);
        return;
    }
    bits = osh_find_word(from, size, pe, &word) ? gda_load_system(word, size)
                                                : get_bits(from, size, pe);
    gda_acquire_system();
    memcpy(to, &bits, WORD_BYTES(size));
}

static char *element(const void *array, ptrdiff_t stride, size_t index, size_t size)
{
    return (char *)array + (ptrdiff_t)index * stride * (ptrdiff_t)size;
}

void osh_copy_strided(void *to, const void *from, ptrdiff_t to_stride, ptrdiff_t from_stride,
                      size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        memcpy(element(to, to_stride, i, size), element(from, from_stride, i, size), size);
}

void osh_iput(void *to, const void *from, ptrdiff_t to_stride, ptrdiff_t from_stride, size_t count,
              size_t size, int pe)
{
    if (to_stride == 1 && from_stride == 1) {
        put(to, from, osh_bytes(count, size), pe, true);
        return;
    }
    if (!osh_array_fits(to, to_stride, count, size) ||
        !osh_array_fits(from, from_stride, count, size))
        return;
    for (size_t i = 0; i < count; i++)
        put_element(element(to, to_stride, i, size), element(from, from_stride, i, size),
                    (unsigned)size, pe);
}

/* Over a network, one read for many elements saves a round trip for each. */
static void iget(void *to, const void *from, ptrdiff_t to_stride, ptrdiff_t from_stride,
                 size_t count, size_t size, int pe)
{
    size_t step = from_stride > 0 ? osh_bytes((size_t)from_stride, size) : SIZE_MAX;
    char addr[SPAN_BYTES];

    if (to_stride == 1 && from_stride == 1) {
        osh_get(to, from, osh_bytes(count, size), pe, true);
        return;
    }
    if (!osh_array_fits(to, to_stride, count, size) ||
        !osh_array_fits(from, from_stride, count, size))
        return;
    if (osh_shortcut.n_pes || step > DENSE_STEP) {
        for (size_t i = 0; i < count; i++)
            get_element(element(to, to_stride, i, size), element(from, from_stride, i, size),
                        (unsigned)size, pe);
    } else {
        for (size_t i = 0, batch; i < count; i += batch) {
            batch = count - i < SPAN_BYTES / step ? count - i : SPAN_BYTES / step;
            osh_get(addr, element(from, from_stride, i, size), (batch - 1) * step + size, pe, true);
            osh_copy_strided(element(to, to_stride, i, size), addr, to_stride, from_stride, batch,
                             size);
        }
    }
}

#define DEFINE_BLOCKS_IN_MODE(put_name, get_name, mode, type, size, blocking)                      \
    OSH_DEFINE_PAIR(void, put_name##mode,                                                          \
                    put(dest, source, osh_bytes(nelems, size), pe, blocking), type *dest,          \
                    const type *source, size_t nelems)                                             \
    OSH_DEFINE_PAIR(void, get_name##mode,                                                          \
                    osh_get(dest, source, osh_bytes(nelems, size), pe, blocking), type *dest,      \
                    const type *source, size_t nelems)                                             \
    OSH_DEFINE_PAIR(void, put_name##_signal##mode,                                                 \
                    gda_shmem_put_signal(OSH_QUEUES, dest, source, osh_bytes(nelems, size),        \
                                         sig_addr, signal, sig_op, pe, GDA_THREAD, blocking),      \
                    type *dest, const type *source, size_t nelems, uint64_t *sig_addr,             \
                    uint64_t signal, int sig_op)

#define DEFINE_BLOCKS(put_name, get_name, type, size)                                              \
    DEFINE_BLOCKS_IN_MODE(put_name, get_name, , type, size, true)                                  \
    DEFINE_BLOCKS_IN_MODE(put_name, get_name, _nbi, type, size, false)

#define DEFINE_STRIDED(name, operation, type, size)                                                \
    OSH_DEFINE_PAIR(void, name, operation(dest, source, dst, sst, nelems, size, pe), type *dest,   \
                    const type *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)

#define DEFINE_TYPED(name, type, unused)                                                           \
    DEFINE_BLOCKS(name##_put, name##_get, type, sizeof(type))                                      \
    DEFINE_STRIDED(name##_iput, osh_iput, type, sizeof(type))                                      \
    DEFINE_STRIDED(name##_iget, iget, type, sizeof(type))                                          \
    OSH_DEFINE_PAIR(void, name##_p, put_element(dest, &value, sizeof(type), pe), type *dest,       \
                    type value)                                                                    \
    OSH_DEFINE_PAIR(type, name##_g, type value = 0; get_element(&value, source, sizeof(type), pe); \
                    return value, const type *source)

#define DEFINE_SIZED(bits, bytes)                                                                  \
    DEFINE_BLOCKS(put##bits, get##bits, void, bytes)                                               \
    DEFINE_STRIDED(iput##bits, osh_iput, void, bytes)                                              \
    DEFINE_STRIDED(iget##bits, iget, void, bytes)

GDA_OSH_RMA_TYPES(DEFINE_TYPED, )
GDA_OSH_SIZES(DEFINE_SIZED)
DEFINE_BLOCKS(putmem, getmem, void, 1)
