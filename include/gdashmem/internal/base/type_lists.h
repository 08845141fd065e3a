/* The types behind the typed SHMEM names, as X(name, type, gda_word_type). */
#ifndef GDASHMEM_INTERNAL_BASE_TYPE_LISTS_H
#define GDASHMEM_INTERNAL_BASE_TYPE_LISTS_H

#include <gdashmem/types.h>

#if !GDA_RTC
#include <string.h>
#endif

#define GDA_BITWISE_TYPES(X)                                                                       \
    X(uint, unsigned int, GDA_UNSIGNED)                                                            \
    X(ulong, unsigned long, GDA_UNSIGNED)                                                          \
    X(ulonglong, unsigned long long, GDA_UNSIGNED)                                                 \
    X(int32, int32_t, GDA_SIGNED)                                                                  \
    X(int64, int64_t, GDA_SIGNED)                                                                  \
    X(uint32, uint32_t, GDA_UNSIGNED)                                                              \
    X(uint64, uint64_t, GDA_UNSIGNED)

#define GDA_ARITHMETIC_TYPES(X)                                                                    \
    GDA_BITWISE_TYPES(X)                                                                           \
    X(int, int, GDA_SIGNED)                                                                        \
    X(long, long, GDA_SIGNED)                                                                      \
    X(longlong, long long, GDA_SIGNED)                                                             \
    X(size, size_t, GDA_UNSIGNED)                                                                  \
    X(ptrdiff, ptrdiff_t, GDA_SIGNED)

#define GDA_ATOMIC_TYPES(X)                                                                        \
    GDA_ARITHMETIC_TYPES(X)                                                                        \
    X(float, float, GDA_FLOATING)                                                                  \
    X(double, double, GDA_FLOATING)

#define GDA_INTEGER_TYPES(X)                                                                       \
    GDA_ARITHMETIC_TYPES(X)                                                                        \
    X(char, char, (char)-1 < 1 ? GDA_SIGNED : GDA_UNSIGNED)                                        \
    X(schar, signed char, GDA_SIGNED)                                                              \
    X(short, short, GDA_SIGNED)                                                                    \
    X(uchar, unsigned char, GDA_UNSIGNED)                                                          \
    X(ushort, unsigned short, GDA_UNSIGNED)                                                        \
    X(int8, int8_t, GDA_SIGNED)                                                                    \
    X(int16, int16_t, GDA_SIGNED)                                                                  \
    X(uint8, uint8_t, GDA_UNSIGNED)                                                                \
    X(uint16, uint16_t, GDA_UNSIGNED)

#define GDA_RMA_TYPES(X)                                                                           \
    GDA_INTEGER_TYPES(X)                                                                           \
    X(float, float, GDA_FLOATING)                                                                  \
    X(double, double, GDA_FLOATING)

/* gda_NAME_bits() and gda_NAME_from_bits() carry a value through the untyped operations. */
#define GDA_DEFINE_BIT_CASTS(name, type, kind)                                                     \
    GDA_SHARED_FN uint64_t gda_##name##_bits(type value)                                           \
    {                                                                                              \
        uint64_t bits = 0;                                                                         \
                                                                                                   \
        memcpy(&bits, &value, sizeof(value));                                                      \
        return bits;                                                                               \
    }                                                                                              \
    GDA_SHARED_FN type gda_##name##_from_bits(uint64_t bits)                                       \
    {                                                                                              \
        type value;                                                                                \
                                                                                                   \
        memcpy(&value, &bits, sizeof(value));                                                      \
        return value;                                                                              \
    }

GDA_RMA_TYPES(GDA_DEFINE_BIT_CASTS)

#endif
