/* The command line, the timing and the output of gdashmem-perf. */
#include "perf.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REPEATS = 7,
    BAD_USAGE = 2,
};

static const char usage[] =
    "usage: gdashmem-run -n N gdashmem-perf [OPTION...] SWEEP...\n"
    "       gdashmem-perf [OPTION...] post\n"
    "Measures from inside kernels, on the device and the providers that the settings choose.\n"
    "  latency, bandwidth, rate, atomics   between the first PE and the last\n"
    "  collectives                         among all PEs\n"
    "  all                                 those five\n"
    "  post                                what posting costs, on queues that complete at once\n"
    "Options:\n"
    "  --csv          print comma-separated values instead of a table\n"
    "  --max-size S   the largest message, such as 64K (4M)\n"
    "  --groups G     work-groups for bandwidth and rates (16)\n"
    "  --nic NAME     post to these queues alone: mlx5, connectx8 (no doorbell record) or bnxt\n";

struct options chosen = {false, 4 << 20, 16, NULL};

void give_up(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("gdashmem-perf: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void must(gda_status status)
{
    if (status != GDA_OK)
        give_up("%s", gda_last_error());
}

void print_row(const char *format, ...)
{
    char row[256], *rest;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(row, sizeof(row), format, arguments);
    va_end(arguments);
    if (chosen.csv) {
        puts(row);
    } else {
        printf("%-31s", strtok_r(row, ",", &rest));
        for (const char *cell; (cell = strtok_r(NULL, ",", &rest)) != NULL;)
            printf(" %11s", cell);
        putchar('\n');
    }
    fflush(stdout);
}

static int compare_times(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

double median_microseconds(struct timed_kernel timed)
{
    gda_event start, stop;
    float ms[REPEATS];

    must(gda_event_create(&start));
    must(gda_event_create(&stop));
    for (unsigned repeat = 0; repeat < REPEATS; repeat++) {
        timed.prepare(timed.argument);
        must(gda_event_record(start, NULL));
        must(gda_launch(timed.kernel, timed.launch, timed.argument));
        must(gda_event_record(stop, NULL));
        must(gda_event_synchronize(stop));
        must(gda_event_elapsed_ms(start, stop, &ms[repeat]));
        timed.check(timed.argument);
    }
    must(gda_event_destroy(start));
    must(gda_event_destroy(stop));
    qsort(ms, REPEATS, sizeof(*ms), compare_times);
    return (double)ms[REPEATS / 2] * 1e3;
}

static size_t read_number(const char *option, const char *text, size_t low, size_t high)
{
    static const char units[] = "KkMmGg";
    char *end;
    size_t value = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;

    if (unit && value <= high)
        value <<= 10 * (1 + (unit - units) / 2);
    if (end[unit != NULL] || value < low || value > high)
        give_up("%s %s is not valid. Use a number from %zu to %zu", option, text, low, high);
    return value;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"csv", no_argument, NULL, 'c'},          {"max-size", required_argument, NULL, 's'},
        {"groups", required_argument, NULL, 'g'}, {"nic", required_argument, NULL, 'n'},
        {"help", no_argument, NULL, 'h'},         {NULL, 0, NULL, 0},
    };

    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'c') {
            chosen.csv = true;
        } else if (option == 's') {
            chosen.max_bytes = read_number("--max-size", optarg, 8, (size_t)1 << 30);
        } else if (option == 'g') {
            chosen.groups = (unsigned)read_number("--groups", optarg, 1, 1024);
        } else if (option == 'n') {
            chosen.nic = optarg;
        } else {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? EXIT_SUCCESS : BAD_USAGE;
        }
    }
    if (argc == optind + 1 && strcmp(argv[optind], "post") == 0) {
        measure_posting();
        return EXIT_SUCCESS;
    }
    for (int i = optind; i < argc || i == optind; i++) {
        if (i == argc || !is_sweep(argv[i])) {
            fputs(usage, stderr);
            return BAD_USAGE;
        }
    }
    run_sweeps(argv + optind, argc - optind);
    return EXIT_SUCCESS;
}
