/* Each PE's kernel puts its number to the next PE. */
#include <gdashmem/kernel.h>
#include <rocshmem/rocshmem.h>
#include <stdio.h>

typedef int *mailbox;

GDA_KERNEL(greet, mailbox, inbox)
{
    rocshmem_int_p(inbox, rocshmem_my_pe(), (rocshmem_my_pe() + 1) % rocshmem_n_pes());
    rocshmem_barrier_all();
}

int main(void)
{
    int from = -1, wanted;
    mailbox inbox;

    rocshmem_init();
    wanted = (rocshmem_my_pe() + rocshmem_n_pes() - 1) % rocshmem_n_pes();
    inbox = (int *)rocshmem_malloc(sizeof(int));
    if (gda_launch(&greet, gda_grid(1, 1), &inbox) || gda_memcpy(&from, inbox, sizeof(from)))
        fprintf(stderr, "%s\n", gda_last_error());
    printf("PE %d was greeted by PE %d\n", rocshmem_my_pe(), from);
    rocshmem_finalize();
    return from != wanted;
}
