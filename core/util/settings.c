#include "settings.h"

#include "log.h"

#include <ctype.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum kind {
    TEXT,
    SIZE,
    COUNT,
    SECONDS,
    CHOICE,
    FLAG,
};

struct setting {
    const char *name;
    enum kind kind;
    size_t offset;
    const char *fallback, *range, *meaning;
};

#define ROW(field, name, kind, fallback, range, meaning)                                           \
    {"ROCSHMEM_" #name, kind, offsetof(struct gda_settings, field), fallback, range, meaning},

static const struct setting table[] = {GDA_SETTINGS(ROW)};

#define ALIAS(name, setting) {"ROCSHMEM_" #name, "ROCSHMEM_" #setting},

static const struct {
    const char *name, *setting;
} aliases[] = {GDA_SETTING_ALIASES(ALIAS)};

#define FOR_EACH_SETTING(s)                                                                        \
    for (const struct setting *s = table; s < table + sizeof(table) / sizeof(*table); s++)

/* The position of `word` in "a|b|c", or -1. */
static int find_choice(const char *choices, const char *word)
{
    for (int position = 0;; position++) {
        size_t length = strcspn(choices, "|");

        if (length == strlen(word) && strncasecmp(choices, word, length) == 0)
            return position;
        if (!choices[length])
            return -1;
        choices += length + 1;
    }
}

/* Digits with an optional fraction, in any locale. A fraction is in billionths. */
static const char *scan_number(const char *text, uint64_t *whole, uint64_t *billionths)
{
    char *end;

    if (!isdigit((unsigned char)text[*text == '.']))
        return NULL;
    errno = 0;
    *whole = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    *billionths = 0;
    if (*end == '.')
        for (uint64_t weight = 100000000; isdigit((unsigned char)*++end); weight /= 10)
            *billionths += weight * (uint64_t)(*end - '0');
    return errno ? NULL : end + strspn(end, " ");
}

static bool parse_number(enum kind kind, const char *text, uint64_t *value)
{
    uint64_t whole, billionths, unit = 1;
    const char *suffix = scan_number(text, &whole, &billionths);
    unsigned __int128 exact;

    if (!suffix)
        return false;
    if (kind == SIZE) {
        int unit_at = find_choice("|b|bytes|k|kb|kib|m|mb|mib|g|gb|gib|t|tb|tib", suffix);

        if (unit_at < 0)
            return false;
        unit <<= unit_at / 3 * 10;
    } else if (kind == SECONDS) {
        static const uint64_t units[] = {1000000000, 1000000000, 1000000, 60000000000};
        int unit_at = find_choice("|s|ms|min", suffix);

        if (unit_at < 0)
            return false;
        unit = units[unit_at];
    } else if (*suffix || billionths) {
        return false;
    }
    exact = (unsigned __int128)whole * unit + (unsigned __int128)billionths * unit / 1000000000;
    *value = (uint64_t)exact;
    return exact <= (kind == SECONDS ? UINT64_MAX / 2 : UINT64_MAX);
}

bool gda_parse_size(const char *text, uint64_t *bytes)
{
    return parse_number(SIZE, text, bytes);
}

static bool is_in_range(const struct setting *setting, uint64_t value)
{
    bool power_of_two = setting->range[0] == '^';
    const char *range = setting->range + power_of_two;
    const char *dots = strstr(range, "..");
    uint64_t low = 0, high = 0;
    char first[32];

    if (!dots)
        return true;
    snprintf(first, sizeof(first), "%.*s", (int)(dots - range), range);
    parse_number(setting->kind, first, &low);
    parse_number(setting->kind, dots + 2, &high);
    return value >= low && value <= high && !(power_of_two && value & (value - 1));
}

static const char flag_words[] = "0|1|off|on|false|true|no|yes";

bool gda_says_off(const char *text)
{
    return find_choice(flag_words, text) % 2 == 0;
}

static bool parse(const struct setting *setting, const char *text, void *field)
{
    uint64_t *value = field;
    int position;

    switch (setting->kind) {
    case TEXT:
        return (size_t)snprintf(field, sizeof(GDA_SETTING_TEXT), "%s", text) <
               sizeof(GDA_SETTING_TEXT);
    case CHOICE:
        position = find_choice(setting->range, text);
        if (position < 0 && find_choice(flag_words, text) >= 0)
            position =
                find_choice(setting->range, find_choice(flag_words, text) % 2 ? "on" : "off");
        *value = (uint64_t)position;
        return position >= 0;
    case FLAG:
        position = find_choice(flag_words, text);
        *value = position % 2 == 1;
        return position >= 0;
    case SECONDS:
        *value = 0;
        return find_choice("off|none|never", text) >= 0 || parse_number(SECONDS, text, value);
    default:
        return parse_number(setting->kind, text, value) && is_in_range(setting, *value);
    }
}

static gda_status reject(const struct setting *setting, const char *name, const char *text)
{
    static const char *const expected[] = {
        [TEXT] = "at most 255 characters",
        [SIZE] = "a size such as 512M or 2G, within ",
        [COUNT] = "a whole number within ",
        [SECONDS] = "a number of seconds, or 0 for no limit",
        [CHOICE] = "one of ",
        [FLAG] = "on or off",
    };
    bool power_of_two = setting->range[0] == '^';

    return gda_fail(GDA_ERR_INVALID, "%s=%.100s is not valid. Use %s%s", name, text,
                    power_of_two ? "a power of two within " : expected[setting->kind],
                    setting->range + power_of_two);
}

void gda_read_variable(const char *name, char *text, size_t size)
{
    const char *value = getenv(name);
    size_t length;

    while (value && isspace((unsigned char)*value))
        value++;
    snprintf(text, size, "%s", value ? value : "");
    for (length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
}

static gda_status load_variable(const struct setting *setting, const char *name, void *field,
                                bool *is_set)
{
    char text[2 * sizeof(GDA_SETTING_TEXT)];

    gda_read_variable(name, text, sizeof(text));
    if (setting->offset == offsetof(struct gda_settings, debug_level))
        text[strcspn(text, ":")] = '\0'; /* rocSHMEM's modifiers */
    *is_set = *text;
    return !*text || parse(setting, text, field) ? GDA_OK : reject(setting, name, text);
}

/* Of several other names that are set, the largest value wins. */
static gda_status load_aliases(const struct setting *setting, uint64_t *field, bool *any_is_set)
{
    for (size_t i = 0; i < sizeof(aliases) / sizeof(*aliases); i++) {
        uint64_t value = 0;
        gda_status status;
        bool is_set;

        if (strcmp(aliases[i].setting, setting->name) != 0)
            continue;
        status = load_variable(setting, aliases[i].name, &value, &is_set);
        if (status != GDA_OK)
            return status;
        if (is_set && (!*any_is_set || value > *field))
            *field = value;
        *any_is_set |= is_set;
    }
    return GDA_OK;
}

gda_status gda_settings_load(struct gda_settings *settings)
{
    char first_error[GDA_MESSAGE_BYTES] = "";

    memset(settings, 0, sizeof(*settings));
    FOR_EACH_SETTING(setting)
    {
        void *field = (char *)settings + setting->offset;
        bool is_set;
        gda_status status = load_variable(setting, setting->name, field, &is_set);

        if (!is_set)
            status = load_aliases(setting, field, &is_set);
        if (status != GDA_OK && !*first_error)
            snprintf(first_error, sizeof(first_error), "%s", gda_last_error());
        if (status != GDA_OK || !is_set)
            parse(setting, setting->fallback, field);
    }
    gda_log_threshold = (unsigned)settings->debug_level;
    return *first_error ? gda_fail(GDA_ERR_INVALID, "%s", first_error) : GDA_OK;
}

/* The first four are read where there is no world, and the last by SHMEM calls alone. */
static bool is_for_the_process(const char *name)
{
    static const char *const starts[] = {"ROCSHMEM_DEVICE", "ROCSHMEM_DEBUG_LEVEL", "ROCSHMEM_CPU_",
                                         "ROCSHMEM_BOOTSTRAP_SOCKET_", "ROCSHMEM_ON_ERROR"};

    for (size_t i = 0; i < sizeof(starts) / sizeof(*starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

gda_status gda_settings_set(struct gda_settings *settings, const char *name, const char *text,
                            const char *label)
{
    char full[64];
    const char *meant;

    snprintf(full, sizeof(full), "%s%s", strncasecmp(name, "ROCSHMEM_", 9) ? "ROCSHMEM_" : "",
             name);
    for (size_t i = 0; i < sizeof(aliases) / sizeof(*aliases); i++)
        if (strcasecmp(full, aliases[i].name) == 0)
            snprintf(full, sizeof(full), "%s", aliases[i].setting);
    FOR_EACH_SETTING(setting)
    {
        void *field = (char *)settings + setting->offset;

        if (strcasecmp(full, setting->name) != 0)
            continue;
        if (is_for_the_process(setting->name))
            return gda_fail(GDA_ERR_INVALID,
                            "%s applies to the whole process. Set it in the environment",
                            setting->name);
        if (*text && parse(setting, text, field))
            return GDA_OK;
        parse(setting, setting->fallback, field);
        return *text ? reject(setting, label, text) : GDA_OK;
    }
    meant = gda_setting_like(full);
    return gda_fail(GDA_ERR_INVALID, "%.100s is not a setting. Use %s", name,
                    meant ? meant : "one that gdashmem-info lists");
}

/* Whether so many insertions, deletions, changes or swaps of letters lead from one to the other. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as `edits`
static bool is_within(const char *typed, const char *name, unsigned edits)
{
    while (*name && toupper((unsigned char)*typed) == *name)
        typed++, name++;
    if (!*typed || !*name)
        return strlen(typed) + strlen(name) <= edits;
    if (!edits--)
        return false;
    return is_within(typed + 1, name, edits) || is_within(typed, name + 1, edits) ||
           is_within(typed + 1, name + 1, edits) ||
           (typed[0] == name[1] && typed[1] == name[0] && is_within(typed + 2, name + 2, edits));
}

/* Such as GID_INDEX for GDA_GID_INDEX. A single word is too likely to be somebody else's name. */
static bool lacks_one_word(const char *typed, const char *name)
{
    for (const char *word = name, *end; (end = strchr(word, '_')); word = end + 1) {
        size_t before = (size_t)(word - name);

        if (strncmp(typed, name, before) == 0 && strcmp(typed + before, end + 1) == 0)
            return strchr(typed, '_');
    }
    return false;
}

bool gda_is_near_miss(const char *variable, const char *name)
{
    size_t skip = strcspn(name, "_") + 1;

    return strncasecmp(variable, name, skip) == 0 && strcmp(variable, name) != 0 &&
           is_within(variable + skip, name + skip, strlen(name + skip) > 8 ? 2 : 1);
}

const char *gda_setting_like(const char *variable)
{
    static const char prefix[] = "ROCSHMEM_";
    const size_t skip = sizeof(prefix) - 1;

    if (strncasecmp(variable, prefix, skip) != 0 ||
        find_choice(GDA_IGNORED_SETTINGS, variable + skip) >= 0)
        return NULL;
    for (size_t i = 0; i < sizeof(aliases) / sizeof(*aliases); i++)
        if (strcmp(variable, aliases[i].name) == 0)
            return NULL;
    for (unsigned edits = 0; edits <= 2; edits++) {
        FOR_EACH_SETTING(setting)
        {
            const char *name = setting->name + skip;

            if ((edits < 2 || strlen(name) > 8) && is_within(variable + skip, name, edits))
                return strcmp(variable, setting->name) ? setting->name : NULL;
            if (edits == 2 && lacks_one_word(variable + skip, name))
                return setting->name;
        }
    }
    return NULL;
}

void gda_settings_warn_of_near_misses(void)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&has_warned))
        return;
    for (char **entry = environ; entry && *entry; entry++) {
        char variable[64];
        const char *meant;

        snprintf(variable, sizeof(variable), "%.*s", (int)strcspn(*entry, "="), *entry);
        meant = gda_setting_like(variable);
        if (meant)
            gda_log(GDA_LOG_WARN, "%s is not a setting, and has no effect. Did you mean %s?",
                    variable, meant);
    }
}

void gda_settings_print(FILE *out)
{
    FOR_EACH_SETTING(setting)
    {
        char text[2 * sizeof(GDA_SETTING_TEXT)];

        gda_read_variable(setting->name, text, sizeof(text));
        fprintf(out, "%c %-34s %-8s %s\n", *text ? '*' : ' ', setting->name,
                *text ? text : setting->fallback, setting->meaning);
    }
}
