/* Kernel definition on the cpu device. */
#ifndef GDASHMEM_PLATFORM_CPU_KERNEL_H
#define GDASHMEM_PLATFORM_CPU_KERNEL_H

GDA_EXPORT void *gda_cpu_group_memory(const void *key, size_t bytes);
GDA_EXPORT void *gda_dynamic_shared(void);

/* The constructor records that the program has cpu kernels, so that init chooses that device. */
#define GDA_KERNEL(name, type, argument)                                                           \
    static void name##_entry(type argument);                                                       \
    static void name##_run(const void *gda_argument)                                               \
    {                                                                                              \
        name##_entry(*(const type *)gda_argument);                                                 \
    }                                                                                              \
    __attribute__((constructor)) static void name##_announce(void)                                 \
    {                                                                                              \
        gda_this_module.has_kernels = true;                                                        \
    }                                                                                              \
    static struct gda_kernel name = {#name, GDA_DEVICE_CPU, sizeof(type), name##_run, NULL, NULL}; \
    static void name##_entry(type argument)

#define GDA_BOUNDED_KERNEL(name, threads, type, argument) GDA_KERNEL(name, type, argument)

#define GDA_GROUP_MEMORY(type, name)                                                               \
    static char name##_key;                                                                        \
    type *name = (type *)gda_cpu_group_memory(&name##_key, sizeof(type))

#endif
