/* One set of names for the HIP and CUDA runtimes, so that both plug-ins share their source. */
#ifndef CORE_DEVICES_GPU_RUNTIME_H
#define CORE_DEVICES_GPU_RUNTIME_H

#include <gdashmem/device.h>

#if defined(GDA_PLUGIN_HIP)

#include <hip/hip_runtime_api.h>

#define GPU(name) hip##name
#define GPU_KIND GDA_DEVICE_HIP
#define GPU_NAME "hip"
#define GPU_REMEDY "Check `rocminfo`, the permissions of /dev/kfd, and HIP_VISIBLE_DEVICES"
#define gpuHostAlloc hipHostMalloc
#define gpuHostAllocMapped (hipHostMallocPortable | hipHostMallocMapped)
#define gpuHostRegisterIo 0 /* the driver recognises an I/O mapping by itself */
#define gpuMemoryTypeDevice hipMemoryTypeDevice
typedef hipPointerAttribute_t gpuPointerAttributes;
typedef hipDeviceProp_t gpuDeviceProp;

#if HIP_VERSION_MAJOR >= 6
#define GPU_MEMORY_TYPE(attributes) (attributes).type
#else
#define GPU_MEMORY_TYPE(attributes) (attributes).memoryType
#endif

/*
 * Ordinary memory is cached in L2, where a running kernel would miss what a NIC or a peer writes.
 */
#ifdef hipDeviceMallocUncached
#define gpuMallocCoherent(base, bytes) hipExtMallocWithFlags(base, bytes, hipDeviceMallocUncached)
#else
#define gpuMallocCoherent(base, bytes)                                                             \
    hipExtMallocWithFlags(base, bytes, hipDeviceMallocFinegrained)
#endif

#else

#include <cuda_runtime_api.h>

#define GPU(name) cuda##name
#define GPU_KIND GDA_DEVICE_CUDA
#define GPU_NAME "cuda"
#define GPU_REMEDY "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
#define gpuHostAlloc cudaHostAlloc
#define gpuHostAllocMapped (cudaHostAllocPortable | cudaHostAllocMapped)
#define gpuHostRegisterIo cudaHostRegisterIoMemory
#define gpuMemoryTypeDevice cudaMemoryTypeDevice
typedef struct cudaPointerAttributes gpuPointerAttributes;
typedef struct cudaDeviceProp gpuDeviceProp;

#define GPU_MEMORY_TYPE(attributes) (attributes).type
#define gpuMallocCoherent cudaMalloc

#endif

/* kernels.c. `old` is mapped host memory. Returns null, or the runtime's error text. */
GDA_C_LINKAGE const char *gda_gpu_launch_update(gda_update update, void *word, unsigned bytes,
                                                uint64_t operand, uint64_t compare, uint64_t *old,
                                                gda_stream stream);

#endif
