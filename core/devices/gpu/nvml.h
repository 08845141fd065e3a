/* Questions for NVML, which unlike CUDA also sees the GPUs that CUDA_VISIBLE_DEVICES hides. */
#ifndef CORE_DEVICES_GPU_NVML_H
#define CORE_DEVICES_GPU_NVML_H

#include <gdashmem/device.h>

/* Whether the link between the GPUs at two PCI addresses carries atomics. */
gda_status gda_nvml_link_has_atomics(const char *from, const char *to, bool *has_atomics);

#endif
