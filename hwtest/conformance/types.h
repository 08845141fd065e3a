/* The specification's tables of types, apart from the library's, so that a missing type shows. */
#ifndef HWTEST_CONFORMANCE_TYPES_H
#define HWTEST_CONFORMANCE_TYPES_H

/* clang-format off */
#define BITWISE_AMO_TYPES(X, A) \
    X(uint32, uint32_t, A) X(int32, int32_t, A) X(uint64, uint64_t, A) X(int64, int64_t, A) \
    X(uint, unsigned, A) X(ulong, unsigned long, A) X(ulonglong, unsigned long long, A)
#define OLD_AMO_TYPES(X, A) X(longlong, long long, A) X(long, long, A) X(int, int, A)
#define AMO_TYPES(X, A) \
    BITWISE_AMO_TYPES(X, A) OLD_AMO_TYPES(X, A) X(ptrdiff, ptrdiff_t, A) X(size, size_t, A)
#define FLOATS(X, A) X(double, double, A) X(float, float, A)
#define EXTENDED_AMO_TYPES(X, A) AMO_TYPES(X, A) FLOATS(X, A)
#define OLD_EXTENDED_AMO_TYPES(X, A) OLD_AMO_TYPES(X, A) FLOATS(X, A)
#define WAIT_TYPES(X, A) AMO_TYPES(X, A) X(ushort, unsigned short, A) X(short, short, A)

#define SMALL_BITWISE_TYPES(X, A) \
    X(uint8, uint8_t, A) X(int8, int8_t, A) X(uint16, uint16_t, A) X(int16, int16_t, A) \
    X(uchar, unsigned char, A) X(ushort, unsigned short, A)
#define RMA_TYPES(X, A) \
    EXTENDED_AMO_TYPES(X, A) SMALL_BITWISE_TYPES(X, A) X(longdouble, long double, A) \
    X(short, short, A) X(schar, signed char, A) X(char, char, A)

#define COMPLEX_TYPES(X, A) X(complexd, double _Complex, A) X(complexf, float _Complex, A)
#define BITWISE_REDUCE_TYPES(X, A) \
    BITWISE_AMO_TYPES(X, A) SMALL_BITWISE_TYPES(X, A) X(size, size_t, A) \
    X(longlong, long long, A)
#define SUM_TYPES(X, A) RMA_TYPES(X, A) COMPLEX_TYPES(X, A)
#define OLD_INTEGER_TYPES(X, A) X(short, short, A) OLD_AMO_TYPES(X, A)
#define OLD_ORDERED_TYPES(X, A) OLD_INTEGER_TYPES(X, A) FLOATS(X, A) X(longdouble, long double, A)
#define OLD_SUM_TYPES(X, A) OLD_ORDERED_TYPES(X, A) COMPLEX_TYPES(X, A)

#define SIZES(X) X(128, 16) X(64, 8) X(32, 4) X(16, 2) X(8, 1)
/* clang-format on */

#endif
