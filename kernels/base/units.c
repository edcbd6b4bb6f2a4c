#include "kernels/base/units.h"

#include "kernels/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    double factor;
};

static const struct unit byte_units[] = {
    {"", 1},         {"B", 1},        {"bytes", 1},    {"KiB", 0x1p10}, {"MiB", 0x1p20},
    {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"PiB", 0x1p50}, {"kB", 1e3},     {"MB", 1e6},
    {"GB", 1e9},     {"TB", 1e12},    {"PB", 1e15},    {NULL, 0},
};

static const struct unit time_units[] = {
    {"ms", 1e-3}, {"s", 1},       {"sec", 1},      {"second", 1}, {"seconds", 1}, {"m", 60},
    {"min", 60},  {"minute", 60}, {"minutes", 60}, {"h", 3600},   {"hour", 3600}, {"hours", 3600},
    {"d", 86400}, {"day", 86400}, {"days", 86400}, {NULL, 0},
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Reads an unsigned decimal number, with underscores between digits, and moves past it. */
static bool scan_number(const char **cursor, long double *value)
{
    const char *text = skip_spaces(*cursor);
    char digits[64];
    size_t length = 0;
    for (; length < sizeof digits - 1; text++) {
        char previous = (char)(length ? digits[length - 1] : '\0');
        bool after_e = previous == 'e' || previous == 'E';
        if (*text == '_' && isdigit((unsigned char)previous) && isdigit((unsigned char)text[1]))
            continue;
        if (!isdigit((unsigned char)*text) && *text != '.' &&
            !(length && (*text == 'e' || *text == 'E')) &&
            !(after_e && (*text == '+' || *text == '-')))
            break;
        digits[length++] = *text;
    }
    digits[length] = '\0';
    char *end;
    *value = strtold(digits, &end);
    *cursor = skip_spaces(text);
    return length && !*end && isfinite((double)*value);
}

static const struct unit *scan_unit(const char **cursor, const struct unit *units)
{
    size_t length = 0;
    while (isalpha((unsigned char)(*cursor)[length]))
        length++;
    for (; units->name; units++) {
        if (strlen(units->name) == length && strncasecmp(*cursor, units->name, length) == 0) {
            *cursor = skip_spaces(*cursor + length);
            return units;
        }
    }
    return NULL;
}

/* "1.000" is one in some countries and a thousand in others. */
static bool looks_grouped(const char *text)
{
    text = skip_spaces(text);
    size_t whole = strspn(text, "0123456789");
    return whole >= 1 && whole <= 3 && text[0] != '0' && text[whole] == '.' &&
           strspn(text + whole + 1, "0123456789") == 3 && !*skip_spaces(text + whole + 4);
}

int parse_count(const char *text, int64_t least, int64_t most, int64_t *count,
                struct problem *problem)
{
    const char *rest = skip_spaces(text);
    if (strchr(text, ',') || looks_grouped(text))
        return FAIL(problem, "'%s' is ambiguous: group digits with _, as in 100_000", text);
    if (rest[0] == '0' && isdigit((unsigned char)rest[1]))
        return FAIL(problem, "'%s' is ambiguous: YAML reads a leading 0 as octal", text);
    long double value;
    if (!scan_number(&rest, &value) || *rest || value != floorl(value) || value < least ||
        value > most || value >= 0x1p63L) {
        if (most == INT64_MAX)
            return FAIL(problem, "'%s' is not a whole number of %" PRId64 " or more", text, least);
        return FAIL(problem, "'%s' is not a whole number from %" PRId64 " to %" PRId64, text, least,
                    most);
    }
    *count = (int64_t)value;
    return 0;
}

int parse_bytes(const char *text, int64_t *bytes, struct problem *problem)
{
    const char *rest = text;
    long double value;
    bool numeric = scan_number(&rest, &value) && !looks_grouped(text);
    if (numeric && *rest && !rest[1] && strchr("KMGTP", toupper((unsigned char)*rest))) {
        int prefix = toupper((unsigned char)*rest);
        return FAIL(problem, "'%s' is ambiguous: write %ciB for powers of 1024, or %cB for 1000",
                    text, prefix, prefix);
    }
    const struct unit *unit = numeric ? scan_unit(&rest, byte_units) : NULL;
    if (!unit || *rest || (unit->factor == 1 && value != floorl(value)))
        return FAIL(problem, "'%s' is not a size such as 4096, 64 KiB or 1.5 TB", text);
    if (value * unit->factor >= 0x1p62L)
        return FAIL(problem, "'%s' is too large: sizes end below 4096 PiB", text);
    *bytes = llroundl(value * unit->factor);
    return 0;
}

int parse_rate(const char *text, double *rate, struct problem *problem)
{
    static const struct unit bit_units[] = {
        {"Mbit", 1e6 / 8}, {"Gbit", 1e9 / 8}, {"Tbit", 1e12 / 8}, {"Mb", 1e6 / 8}, {"Gb", 1e9 / 8},
        {"Tb", 1e12 / 8},  {"Mbps", 1e6 / 8}, {"Gbps", 1e9 / 8},  {NULL, 0}};
    const char *rest = text;
    long double value;
    bool numeric = scan_number(&rest, &value) && !looks_grouped(text);
    const struct unit *unit = NULL;
    if (numeric && *rest && rest[1] == 'b') {
        if (islower((unsigned char)*rest) && !isalpha((unsigned char)rest[2]))
            return FAIL(problem, "'%s' is ambiguous: write GB/s for bytes, or Gbit/s for bits",
                        text);
        unit = scan_unit(&rest, bit_units);
    } else if (numeric) {
        unit = scan_unit(&rest, byte_units);
    }
    if (unit && strncasecmp(rest, "/s", 2) == 0)
        rest = skip_spaces(rest + 2);
    if (!unit || *rest || value <= 0)
        return FAIL(problem, "'%s' is not a rate above 0, such as 500 MiB/s or 100 Gbit/s", text);
    *rate = (double)(value * (*unit->name ? unit->factor : 0x1p20));
    return 0;
}

static bool scan_clock_time(const char *text, double *seconds)
{
    long double total = 0;
    for (int field = 0; field < 3; field++) {
        long double value;
        if (!scan_number(&text, &value) || *text != (field < 2 ? ':' : '\0'))
            return false;
        total = total * 60 + value;
        text++;
    }
    *seconds = (double)total;
    return true;
}

static bool scan_duration(const char *text, double *seconds)
{
    long double total = 0;
    for (bool first = true; first || *text; first = false) {
        long double value;
        if (!scan_number(&text, &value))
            return false;
        const struct unit *unit = scan_unit(&text, time_units);
        if (!unit && (*text || !first))
            return false;
        total += value * (unit ? unit->factor : 1);
    }
    *seconds = (double)total;
    return true;
}

int parse_seconds(const char *text, double *seconds, struct problem *problem)
{
    const char *colon = strchr(text, ':');
    if (colon && !strchr(colon + 1, ':'))
        return FAIL(problem, "'%s' is ambiguous: write HH:MM:SS, or units as in 1h30m", text);
    double value = 0;
    if (!(colon ? scan_clock_time(text, &value) : scan_duration(text, &value)))
        return FAIL(problem, "'%s' is not a time such as 90s, 30m or 1h30m", text);
    if (value <= 0 || value > 1e9)
        return FAIL(problem, "'%s' is out of range: a time lies above 0 and below 30 years", text);
    *seconds = value;
    return 0;
}

int parse_fraction(const char *text, double *fraction, struct problem *problem)
{
    const char *rest = text;
    long double value;
    bool numeric = scan_number(&rest, &value);
    bool percent = *rest == '%';
    if (!numeric || *skip_spaces(rest + percent) || value < 1e-9L)
        return FAIL(problem, "'%s' is not a share above 0, such as 10%%", text);
    if (!percent && value >= 1)
        return FAIL(problem, "'%s' is ambiguous: write it with a %% sign", text);
    *fraction = (double)(percent ? value / 100 : value);
    return 0;
}

int parse_real(const char *text, double *value, struct problem *problem)
{
    const char *rest = skip_spaces(text);
    bool negative = *rest == '-';
    rest += negative || *rest == '+';
    long double magnitude;
    if (!scan_number(&rest, &magnitude) || *rest)
        return FAIL(problem, "'%s' is not a number", text);
    *value = (double)(negative ? -magnitude : magnitude);
    return 0;
}

int parse_flag(const char *text, bool *flag, struct problem *problem)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return 0;
        }
    }
    return FAIL(problem, "'%s' is not one of: true, false", text);
}

static struct label three_digits(double value, const char *unit)
{
    struct label label;
    int decimals = (fabs(value) < 99.95) + (fabs(value) < 9.995);
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, value, unit);
    return label;
}

struct label format_bytes(double bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t power = 0;
    for (; fabs(bytes) >= 1024 && power + 1 < COUNT_OF(names); power++)
        bytes /= 1024;
    if (power)
        return three_digits(bytes, names[power]);
    struct label label;
    snprintf(label.text, sizeof label.text, "%.0f B", bytes);
    return label;
}

struct label format_seconds(double seconds)
{
    if (seconds < 1e-3)
        return three_digits(seconds * 1e6, "us");
    if (seconds < 1)
        return three_digits(seconds * 1e3, "ms");
    if (seconds < 120)
        return three_digits(seconds, "s");
    struct label label;
    bool hours = seconds >= 7200;
    double small = round(hours ? seconds / 60 : seconds);
    snprintf(label.text, sizeof label.text, hours ? "%.0f h %.0f min" : "%.0f min %.0f s",
             floor(small / 60), fmod(small, 60));
    return label;
}
