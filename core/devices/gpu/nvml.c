#include "nvml.h"

#include <dlfcn.h>

/* From nvml.h, which is not part of every CUDA installation. */
enum {
    NVML_SUCCESS = 0,
    NVML_P2P_CAPS_INDEX_ATOMICS = 3,
    NVML_P2P_STATUS_OK = 0,
};

gda_status gda_nvml_link_has_atomics(const char *from, const char *to, bool *has_atomics)
{
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    int (*init)(void) = nvml ? dlsym(nvml, "nvmlInit_v2") : NULL;
    int (*find)(const char *, void **) =
        init ? dlsym(nvml, "nvmlDeviceGetHandleByPciBusId_v2") : NULL;
    int (*ask)(void *, void *, int, int *) = find ? dlsym(nvml, "nvmlDeviceGetP2PStatus") : NULL;
    int (*shut_down)(void) = ask ? dlsym(nvml, "nvmlShutdown") : NULL;
    bool answered = false;
    void *gpus[2];
    int link = 0;

    if (shut_down && init() == NVML_SUCCESS) {
        answered = find(from, &gpus[0]) == NVML_SUCCESS && find(to, &gpus[1]) == NVML_SUCCESS &&
                   ask(gpus[0], gpus[1], NVML_P2P_CAPS_INDEX_ATOMICS, &link) == NVML_SUCCESS;
        shut_down();
    }
    *has_atomics = answered && link == NVML_P2P_STATUS_OK;
    if (answered)
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "the GPU at %s is hidden, and neither CUDA nor NVML can say whether the link "
                    "to it carries atomics. Let each PE see all of the host's GPUs",
                    to);
}
