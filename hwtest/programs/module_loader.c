/* module-loader FATBIN: a module that the CUDA driver loads gets the default context. */
#include <dlfcn.h>
#include <rocshmem/rocshmem.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int (*load)(void **, const char *), (*find)(void **, void *, const char *);
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  void *, void **, void **);
    void *driver, *module, *kernel, *out, *arguments[] = {&out};
    int seen = -1, wanted;

    rocshmem_init();
    out = rocshmem_malloc(sizeof(seen));
    wanted = 100 * rocshmem_n_pes() + rocshmem_my_pe();
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (argc != 2 || !driver)
        return 2;
    *(void **)&load = dlsym(driver, "cuModuleLoad");
    *(void **)&find = dlsym(driver, "cuModuleGetFunction");
    *(void **)&launch = dlsym(driver, "cuLaunchKernel");
    if (load(&module, argv[1]) || find(&kernel, module, "report_pes") ||
        rocshmem_hipmodule_init(module, NULL) ||
        launch(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL) ||
        gda_memcpy(&seen, out, sizeof(seen)))
        return 3;
    printf("the module saw %d\n", seen);
    rocshmem_finalize();
    return seen != wanted;
}
