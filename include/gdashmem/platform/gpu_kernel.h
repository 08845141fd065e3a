/* Kernel definition on both GPUs. A launch must go through the runtime that the program links. */
#ifndef GDASHMEM_PLATFORM_GPU_KERNEL_H
#define GDASHMEM_PLATFORM_GPU_KERNEL_H

#if GDA_RTC

/* The program finds the kernel in its module by this name, and launches it itself. */
#define GDA_KERNEL(name, type, argument) extern "C" __global__ void name(type argument)

#else

/* Returns null on success, and otherwise the runtime's error text. */
template <typename Argument, void (*kernel)(Argument)>
static const char *gda_gpu_launch(const struct gda_launch *launch, const void *argument)
{
    auto stream = (GDA_RUNTIME(Stream_t))launch->stream;
    void *arguments[] = {const_cast<void *>(argument)};
    const void *entry = (const void *)kernel;
    dim3 groups(launch->groups), threads(launch->group_size);
    auto error = launch->cooperative
                     ? GDA_RUNTIME(LaunchCooperativeKernel)(entry, groups, threads, arguments,
                                                            (unsigned)launch->shared_bytes, stream)
                     : GDA_RUNTIME(LaunchKernel)(entry, groups, threads, arguments,
                                                 launch->shared_bytes, stream);

    if (error == GDA_RUNTIME(Success))
        return nullptr;
    (void)GDA_RUNTIME(GetLastError)();
    return GDA_RUNTIME(GetErrorString)(error);
}

template <typename Argument, void (*kernel)(Argument)> static int gda_gpu_registers(void)
{
    GDA_RUNTIME(FuncAttributes) attributes;

    if (GDA_RUNTIME(FuncGetAttributes)(&attributes, (const void *)kernel) != GDA_RUNTIME(Success))
        return 0;
    return attributes.numRegs;
}

#define GDA_KERNEL(name, type, argument)                                                           \
    static __global__ void name##_entry(type argument);                                            \
    static struct gda_kernel name = {#name,                                                        \
                                     GDA_COMPILED_FOR,                                             \
                                     sizeof(type),                                                 \
                                     nullptr,                                                      \
                                     gda_gpu_launch<type, name##_entry>,                           \
                                     gda_gpu_registers<type, name##_entry>};                       \
    static __global__ void name##_entry(type argument)

#define GDA_BOUNDED_KERNEL(name, threads, type, argument)                                          \
    static __global__ void __launch_bounds__(threads, 1) name##_entry(type argument);              \
    GDA_KERNEL(name, type, argument)

#endif

#define GDA_GROUP_MEMORY(type, name)                                                               \
    __shared__ type name##_storage;                                                                \
    type *name = &name##_storage

GDA_FN void *gda_dynamic_shared(void)
{
    extern __shared__ struct gda_vector gda_dynamic_shared_storage[];

    return gda_dynamic_shared_storage;
}

#endif
