#include "bench/plan/words.h"

#include "kernels/base/map.h"
#include "kernels/base/units.h"

#include <math.h>

static const char *keep(struct text *text)
{
    const char *kept = intern(text_string(text));
    text_free(text);
    return kept;
}

const char *range_words(const struct prediction *time)
{
    struct text range = {0};
    if (!isnan(time->low_s))
        text_printf(&range, "%s to %s", format_seconds(time->low_s).text,
                    format_seconds(time->high_s).text);
    return keep(&range);
}

const char *duration_words(const struct prediction *time)
{
    if (time->basis == BASIS_EXTRAPOLATED)
        return range_words(time);
    return intern(format_seconds(time->time_s).text);
}

const char *share_words(const struct prediction *time, double every_s)
{
    struct text share = {0};
    double low = 100 * time->low_s / every_s, high = 100 * time->high_s / every_s;
    double mean = 100 * time->time_s / every_s;
    if (!isnan(mean) && time->basis == BASIS_EXTRAPOLATED)
        text_printf(&share, "%.*f to %.*f%%", low < 10, low, high < 10, high);
    else if (!isnan(mean))
        text_printf(&share, "%.*f%%", (mean < 10) + (mean < 0.1), mean);
    return keep(&share);
}

const char *bytes_words(const struct forecast *forecast, double bytes)
{
    struct text text = {0};
    if (!isnan(bytes))
        text_printf(&text, "%s%s", format_bytes(bytes).text,
                    forecast->node_local && forecast->nodes > 1 ? " a node" : "");
    return keep(&text);
}

const char *target_name_of(const struct forecast *forecast)
{
    return forecast->source ? forecast->source->values[PARAM_TARGET] : "";
}

bool forecast_has_time(const struct forecast *forecast)
{
    return forecast->source && !isnan(forecast->time.time_s);
}

const char *tunables_words(const struct plan *plan, const struct forecast *forecast)
{
    return forecast_has_time(forecast)
               ? describe_values(forecast->source->values, plan->tunables_shown)
               : "";
}
