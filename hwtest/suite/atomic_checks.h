/* Each typed atomic on `pe`. Every use takes four more words from `cell`, which hold zeros. */
#ifndef HWTEST_SUITE_ATOMIC_CHECKS_H
#define HWTEST_SUITE_ATOMIC_CHECKS_H

/* Works on the middle word of three, so that too wide an access changes a neighbour. */
#define ARITHMETIC(name, type, check)                                                              \
    do {                                                                                           \
        type *word = (type *)(cell += 4) + 1, big = (type)((type)0x5a << (8 * sizeof(type) - 8));  \
                                                                                                   \
        rocshmem_##name##_atomic_set(word, big, pe);                                               \
        rocshmem_fence();                                                                          \
        check(rocshmem_##name##_atomic_fetch_add(word, (type) - 1, pe), big);                      \
        rocshmem_##name##_atomic_inc(word, pe);                                                    \
        rocshmem_##name##_atomic_add(word, 0x0102, pe);                                            \
        rocshmem_fence();                                                                          \
        check(rocshmem_##name##_atomic_compare_swap(word, big, 9, pe), big + 0x0102);              \
        check(rocshmem_##name##_atomic_compare_swap(word, big + 0x0102, (type) - 7, pe),           \
              big + 0x0102);                                                                       \
        check(rocshmem_##name##_atomic_fetch_inc(word, pe), (type) - 7);                           \
        check(rocshmem_##name##_atomic_swap(word, 3, pe), (type) - 6);                             \
        check(rocshmem_##name##_atomic_fetch(word, pe), 3);                                        \
        check(rocshmem_##name##_g(word - 1, pe) | rocshmem_##name##_g(word + 1, pe), 0);           \
    } while (0)

#define BITWISE(name, type, check)                                                                 \
    do {                                                                                           \
        type *word = (type *)(cell += 4) + 1, top = (type)((type)0x41 << (8 * sizeof(type) - 8));  \
                                                                                                   \
        rocshmem_##name##_atomic_or(word, top | 0x0ff0, pe);                                       \
        rocshmem_##name##_atomic_and(word, top | 0x3c3c, pe);                                      \
        rocshmem_##name##_atomic_xor(word, 0x0411, pe);                                            \
        rocshmem_fence();                                                                          \
        check(rocshmem_##name##_atomic_fetch_or(word, 0x0803, pe), top | 0x0821);                  \
        check(rocshmem_##name##_atomic_fetch_xor(word, top | 1, pe), top | 0x0823);                \
        check(rocshmem_##name##_atomic_fetch_and(word, 0x00f2, pe), 0x0822);                       \
        check(rocshmem_##name##_atomic_fetch(word, pe), 0x0022);                                   \
        check(rocshmem_##name##_g(word - 1, pe) | rocshmem_##name##_g(word + 1, pe), 0);           \
    } while (0)

#define FLOATING(name, check)                                                                      \
    do {                                                                                           \
        name *word = (name *)(cell += 4) + 1;                                                      \
                                                                                                   \
        rocshmem_##name##_atomic_set(word, (name) - 1.5, pe);                                      \
        rocshmem_fence();                                                                          \
        check(rocshmem_##name##_atomic_swap(word, (name)2.25, pe) == (name) - 1.5, true);          \
        check(rocshmem_##name##_atomic_fetch(word, pe) == (name)2.25, true);                       \
    } while (0)

#endif
