/*
 * Two PEs that start by unique id, with the default choice of interface. The first prints all
 * sockets, and who may open its heap. exposure.sh runs this in a network namespace of its own.
 */
#include "../suite/harness.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_open_files(void)
{
    for (int fd = 0; fd < 256; fd++) {
        char path[32], target[64] = "";
        struct stat file;

        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        if (readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "memfd:") &&
            fstat(fd, &file) == 0)
            printf("heap mode %o\n", file.st_mode & 0777);
    }
}

static void print_file(const char *path)
{
    FILE *file = fopen(path, "re");

    for (int letter; file && (letter = getc(file)) != EOF;)
        putchar(letter);
    if (file)
        fclose(file);
}

int main(void)
{
    struct gda_init_attr attr = {0, 2, {{0}}};
    int channel[2], how;
    gda_world *world;
    pid_t child;

    REQUIRE(pipe(channel), 0);
    child = fork();
    attr.my_pe = child == 0;
    if (child) {
        REQUIRE_OK(gda_get_unique_id(&attr.id));
        REQUIRE(write(channel[1], &attr.id, sizeof(attr.id)), sizeof(attr.id));
    } else {
        REQUIRE(read(channel[0], &attr.id, sizeof(attr.id)), sizeof(attr.id));
    }
    REQUIRE_OK(gda_init(&attr, &world));
    if (child) {
        usleep(200 * 1000); /* the rendezvous closes by itself */
        print_open_files();
        print_file("/proc/net/tcp");
        print_file("/proc/net/tcp6");
    }
    REQUIRE_OK(gda_finalize(world));
    if (child)
        REQUIRE(waitpid(child, &how, 0) == child && how == 0, true);
    return EXIT_SUCCESS;
}
