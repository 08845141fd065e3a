/* Reading the settings of <gdashmem/settings.h> from the environment. */
#ifndef CORE_UTIL_SETTINGS_H
#define CORE_UTIL_SETTINGS_H

#include <gdashmem/settings.h>
#include <stdio.h>

/* After an error, which names the first bad value, that setting holds its default. */
gda_status gda_settings_load(struct gda_settings *settings);

/*
 * Changes a setting for one world. `name` may lack its prefix, and an empty `text` means the
 * default. A message calls the setting `label`.
 */
gda_status gda_settings_set(struct gda_settings *settings, const char *name, const char *text,
                            const char *label);

/* The variable without surrounding white space; empty if it is unset. */
void gda_read_variable(const char *name, char *text, size_t size);

/* Whether it is 0, off, false or no. */
bool gda_says_off(const char *text);

/* Whether a variable has the prefix of `name`, and a typing mistake in the rest. */
bool gda_is_near_miss(const char *variable, const char *name);

/* A size as the settings take it, such as "2G" or "1.5 MiB". */
bool gda_parse_size(const char *text, uint64_t *bytes);

/* The setting that a variable was probably meant to be. Null if it is one, or is like none. */
const char *gda_setting_like(const char *variable);
void gda_settings_warn_of_near_misses(void); /* once in a process */

void gda_settings_print(FILE *out);

#endif
