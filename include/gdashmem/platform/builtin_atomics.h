/* System-scope accesses for the platforms whose compilers have the __atomic builtins. */
#ifndef GDASHMEM_PLATFORM_BUILTIN_ATOMICS_H
#define GDASHMEM_PLATFORM_BUILTIN_ATOMICS_H

/* A pointer to a word that is neither on the stack nor in a work-group's memory. */
#ifndef GDA_GLOBAL
#define GDA_GLOBAL(type, word) (word)
#endif

#define GDA_LOAD_SYSTEM(type, address) __atomic_load_n((const type *)(address), __ATOMIC_RELAXED)
#define GDA_STORE_SYSTEM(type, address, value)                                                     \
    __atomic_store_n((type *)(address), (type)(value), __ATOMIC_RELAXED)

/* The value that an and, or or xor leaves in a word. */
GDA_FN uint64_t gda_bitwise_result(gda_update update, uint64_t old, uint64_t operand)
{
    if (update == GDA_UPDATE_AND)
        return old & operand;
    return update == GDA_UPDATE_OR ? old | operand : old ^ operand;
}

/*
 * PCIe carries only add, swap and compare-swap, and an AMD GPU's other atomics do not work
 * across it. The word may be in host memory or in a peer, so and, or and xor are compare-swap
 * loops. An x86 CPU needs the same loop to return the old value.
 */
#define GDA_DEFINE_UPDATE(name, type)                                                              \
    GDA_FN type name(gda_update update, type *word, type operand, type compare)                    \
    {                                                                                              \
        switch (update) {                                                                          \
        case GDA_UPDATE_ADD:                                                                       \
            return __atomic_fetch_add(GDA_GLOBAL(type, word), operand, __ATOMIC_RELAXED);          \
        case GDA_UPDATE_SWAP:                                                                      \
            return __atomic_exchange_n(GDA_GLOBAL(type, word), operand, __ATOMIC_RELAXED);         \
        case GDA_UPDATE_COMPARE_SWAP:                                                              \
            __atomic_compare_exchange_n(GDA_GLOBAL(type, word), &compare, operand, false,          \
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED);                       \
            return compare;                                                                        \
        default:                                                                                   \
            compare = __atomic_load_n(word, __ATOMIC_RELAXED);                                     \
            while (                                                                                \
                !__atomic_compare_exchange_n(GDA_GLOBAL(type, word), &compare,                     \
                                             (type)gda_bitwise_result(update, compare, operand),   \
                                             true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))            \
                continue;                                                                          \
            return compare;                                                                        \
        }                                                                                          \
    }

GDA_DEFINE_UPDATE(gda_update_system32, uint32_t)
GDA_DEFINE_UPDATE(gda_update_system64, uint64_t)

GDA_FN uint64_t gda_update_system(gda_update update, void *word, unsigned bytes, uint64_t operand,
                                  uint64_t compare)
{
    if (bytes == 4)
        return gda_update_system32(update, (uint32_t *)word, (uint32_t)operand, (uint32_t)compare);
    return gda_update_system64(update, (uint64_t *)word, operand, compare);
}

#endif
