/*
 * The types behind OpenSHMEM's typed names, as X(name, type, argument). A DISTINCT list leaves out
 * the types that are another one's alias, as generic selection and overloading require.
 */
#ifndef GDASHMEM_OPENSHMEM_TYPE_LISTS_H
#define GDASHMEM_OPENSHMEM_TYPE_LISTS_H

/* clang-format off */
#define GDA_OSH_DISTINCT_AMO_TYPES(X, A) \
    X(int, int, A) X(long, long, A) X(longlong, long long, A) X(uint, unsigned int, A) \
    X(ulong, unsigned long, A) X(ulonglong, unsigned long long, A)

#define GDA_OSH_DISTINCT_EXTENDED_AMO_TYPES(X, A) \
    GDA_OSH_DISTINCT_AMO_TYPES(X, A) X(float, float, A) X(double, double, A)

/* Beyond the specification: long long here, and int and long for bitwise atomics. */
#define GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(X, A) \
    X(uint, unsigned int, A) X(ulong, unsigned long, A) X(ulonglong, unsigned long long, A) \
    X(int32, int32_t, A) X(int64, int64_t, A) X(longlong, long long, A)

#define GDA_OSH_DISTINCT_WAIT_TYPES(X, A) \
    GDA_OSH_DISTINCT_AMO_TYPES(X, A) X(short, short, A) X(ushort, unsigned short, A)

#define GDA_OSH_DISTINCT_RMA_TYPES(X, A) \
    GDA_OSH_DISTINCT_WAIT_TYPES(X, A) X(char, char, A) X(schar, signed char, A) \
    X(uchar, unsigned char, A) GDA_OSH_REAL_TYPES(X, A)

#define GDA_OSH_DISTINCT_BITWISE_REDUCE_TYPES(X, A) \
    GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(X, A) X(uchar, unsigned char, A) \
    X(ushort, unsigned short, A) X(int8, int8_t, A) X(int16, int16_t, A)

#define GDA_OSH_DISTINCT_SUM_TYPES(X, A) \
    GDA_OSH_DISTINCT_RMA_TYPES(X, A) GDA_OSH_COMPLEX_TYPES(X, A)

#define GDA_OSH_REAL_TYPES(X, A) \
    X(float, float, A) X(double, double, A) X(longdouble, long double, A)

#define GDA_OSH_COMPLEX_TYPES(X, A) \
    X(complexf, gda_osh_complexf, A) X(complexd, gda_osh_complexd, A)

#define GDA_OSH_WORD_ALIASES(X, A) \
    X(int32, int32_t, A) X(int64, int64_t, A) X(uint32, uint32_t, A) X(uint64, uint64_t, A) \
    X(size, size_t, A) X(ptrdiff, ptrdiff_t, A)

#define GDA_OSH_AMO_TYPES(X, A) GDA_OSH_DISTINCT_AMO_TYPES(X, A) GDA_OSH_WORD_ALIASES(X, A)

#define GDA_OSH_EXTENDED_AMO_TYPES(X, A) \
    GDA_OSH_DISTINCT_EXTENDED_AMO_TYPES(X, A) GDA_OSH_WORD_ALIASES(X, A)

#define GDA_OSH_BITWISE_AMO_TYPES(X, A) \
    GDA_OSH_DISTINCT_BITWISE_AMO_TYPES(X, A) X(uint32, uint32_t, A) X(uint64, uint64_t, A) \
    X(int, int, A) X(long, long, A)

#define GDA_OSH_WAIT_TYPES(X, A) GDA_OSH_DISTINCT_WAIT_TYPES(X, A) GDA_OSH_WORD_ALIASES(X, A)

#define GDA_OSH_RMA_TYPES(X, A) \
    GDA_OSH_DISTINCT_RMA_TYPES(X, A) GDA_OSH_WORD_ALIASES(X, A) X(int8, int8_t, A) \
    X(int16, int16_t, A) X(uint8, uint8_t, A) X(uint16, uint16_t, A)

#define GDA_OSH_BITWISE_REDUCE_TYPES(X, A) \
    GDA_OSH_DISTINCT_BITWISE_REDUCE_TYPES(X, A) X(uint8, uint8_t, A) X(uint16, uint16_t, A) \
    X(uint32, uint32_t, A) X(uint64, uint64_t, A) X(size, size_t, A)

#define GDA_OSH_SUM_TYPES(X, A) GDA_OSH_RMA_TYPES(X, A) GDA_OSH_COMPLEX_TYPES(X, A)

/* The types of the deprecated names. */
#define GDA_OSH_OLD_AMO_TYPES(X, A) X(int, int, A) X(long, long, A) X(longlong, long long, A)
#define GDA_OSH_OLD_EXTENDED_AMO_TYPES(X, A) \
    GDA_OSH_OLD_AMO_TYPES(X, A) X(float, float, A) X(double, double, A)
#define GDA_OSH_OLD_INTEGER_TYPES(X, A) GDA_OSH_OLD_AMO_TYPES(X, A) X(short, short, A)
#define GDA_OSH_OLD_ORDERED_TYPES(X, A) GDA_OSH_OLD_INTEGER_TYPES(X, A) GDA_OSH_REAL_TYPES(X, A)
#define GDA_OSH_OLD_SUM_TYPES(X, A) GDA_OSH_OLD_ORDERED_TYPES(X, A) GDA_OSH_COMPLEX_TYPES(X, A)

/* X(bits, bytes) */
#define GDA_OSH_SIZES(X) X(8, 1) X(16, 2) X(32, 4) X(64, 8) X(128, 16)
/* clang-format on */

#endif
