/* Built twice as a shared object with a kernel, under two names for ENTRY. */
#include <gdashmem/kernel.h>
#include <rocshmem/rocshmem.h>

struct arguments {
    int *word;
};

GDA_KERNEL(greet_next, struct arguments, args)
{
    rocshmem_int_p(args.word, 1 + rocshmem_my_pe(), (rocshmem_my_pe() + 1) % rocshmem_n_pes());
}

GDA_EXPORT int ENTRY(int *word);

int ENTRY(int *word)
{
    struct arguments args = {word};

    return gda_launch(&greet_next, gda_grid(1, 1), &args) || gda_device_synchronize();
}
