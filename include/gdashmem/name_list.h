/*
 * Lists of NICs or interfaces in settings, spelled as for NCCL. Entries are prefixes, separated by
 * commas or blanks. Those after a "=" are whole names, and those after a "^" are to be avoided.
 */
#ifndef GDASHMEM_NAME_LIST_H
#define GDASHMEM_NAME_LIST_H

#include <gdashmem/settings.h>
#include <stdio.h>

/* Start with `rest` as the whole list, and the other members zero. */
struct gda_list_entry {
    const char *rest;
    GDA_SETTING_TEXT text;
    bool excludes, is_exact;
};

static inline bool gda_next_list_entry(struct gda_list_entry *entry)
{
    size_t length;

    for (; *entry->rest && strchr(", \t^=", *entry->rest); entry->rest++) {
        entry->excludes |= *entry->rest == '^';
        entry->is_exact |= *entry->rest == '=';
    }
    length = strcspn(entry->rest, ", \t");
    snprintf(entry->text, sizeof(entry->text), "%.*s", (int)length, entry->rest);
    entry->rest += length;
    return length;
}

#endif
