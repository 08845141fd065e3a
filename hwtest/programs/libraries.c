/* libraries LIBRARY: kernels in a linked library, and in one loaded after init, share a world. */
#include <dlfcn.h>
#include <rocshmem/rocshmem.h>
#include <stdio.h>

int linked_entry(int *word);

int main(int argc, char **argv)
{
    int (*loaded_entry)(int *), *words, seen[2] = {0, 0}, wanted;
    void *library;

    rocshmem_init();
    words = rocshmem_calloc(2, sizeof(*words));
    wanted = 1 + (rocshmem_my_pe() + rocshmem_n_pes() - 1) % rocshmem_n_pes();
    library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 2;
    *(void **)&loaded_entry = dlsym(library, "loaded_entry");
    if (gda_sync_modules() != GDA_OK || loaded_entry(&words[0]) || linked_entry(&words[1]))
        return 3;
    rocshmem_barrier_all();
    gda_memcpy(seen, words, sizeof(seen));
    printf("the libraries wrote %d and %d\n", seen[0], seen[1]);
    rocshmem_finalize();
    return seen[0] != wanted || seen[1] != wanted;
}
