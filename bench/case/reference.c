#include "bench/case/reference.h"

#include "bench/case/params.h"

void reference_print_help(FILE *out)
{
    for (const struct param *param = params; param < params + PARAM_COUNT; param++) {
        fprintf(out, "  %-24s %s\n  %-24s   %s", param->name, param->help, "", param->values);
        fprintf(out, *param->default_value ? " (default: %s)\n" : "\n", param->default_value);
    }
}

const char *reference_where(const struct param *param)
{
    if (param->flags & PARAM_STRIPING)
        return "targets on Lustre";
    return param->where ? param->where : "all";
}

static void print_cell(const char *text, FILE *out)
{
    fputc(' ', out);
    for (; *text; text++)
        fprintf(out, "%s%c", *text == '*' || *text == '[' ? "\\" : "", *text);
    fputs(" |", out);
}

static void print_table(unsigned role, FILE *out)
{
    fputs("| parameter | meaning | values | default | applies to |\n|---|---|---|---|---|\n", out);
    for (const struct param *param = params; param < params + PARAM_COUNT; param++) {
        if ((param->flags & PARAM_TUNABLE) != role)
            continue;
        fprintf(out, "| `%s` |", param->name);
        print_cell(param->help, out);
        print_cell(param->values, out);
        print_cell(param->default_value, out);
        print_cell(reference_where(param), out);
        fputc('\n', out);
    }
}

int reference_print_page(FILE *out)
{
    fputs(
        "<!-- Made from bench/case/params.c by `bench internal parameters`. -->\n"
        "# Parameters\n\n"
        "Each is a key of a config's [matrix](config.md), a key of `--set`, and a column of the\n"
        "[result files](results.md). Where a parameter does not apply it is left empty, and cases\n"
        "that are then equal merge. A combination that cannot exist is `skipped`, with the "
        "reason.\n\n"
        "## The workload\n\n"
        "What the program does. `plan`, `tune` and `compare --best` never vary it.\n\n",
        out);
    print_table(0, out);
    fputs("\n## The tunables\n\nHow it is done.\n\n", out);
    print_table(PARAM_TUNABLE, out);
    return fflush(out);
}
