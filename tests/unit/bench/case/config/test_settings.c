#include "tests/unit/bench/case/config/configs.h"

#include "kernels/base/memory.h"

#include <unistd.h>

static const char *joined(const struct strings *words)
{
    char *text = strings_join(words, "|");
    const char *result = intern(text);
    free(text);
    return result;
}

static struct target target_at(const char *written)
{
    char *yaml = xformat("targets:\n  t: %s", written);
    struct config config = load(yaml, NULL, NULL);
    struct target target = *settings_target(&config.settings, "t");
    config_free(&config);
    free(yaml);
    return target;
}

static const char *launcher_of(const char *yaml, const char *const *sets)
{
    struct config config = load(yaml, sets, NULL);
    const char *words = joined(&config.settings.launcher);
    config_free(&config);
    return words;
}

static void defaults_apply_without_a_file(void **state)
{
    (void)state;
    struct config config;
    struct problem problem = {0};
    setenv("TMPDIR", "/var/a$b/", 1);
    assert_int_equal(config_load(NULL, NULL, &config, &problem), 0);
    assert_string_equal(yaml_of(config_to_node(&config)),
                        "name: run\ntargets:\n  tmp: /var/a$$b\nrounds: 5\nrepetitions: 2\n"
                        "warmup: 1\nverify: true\nseed: 1\ntimeout: auto\nbudget: none\n"
                        "precision: none\npass_budget: none\nstop_when_clear: false\n"
                        "isolate: false\noversubscribe: false\nlauncher: auto\n"
                        "launcher_args: []\nmatrix: {}\n");
    config_free(&config);
    unsetenv("TMPDIR");
    assert_int_equal(config_load(NULL, NULL, &config, &problem), 0);
    assert_string_equal(config.settings.targets[0].path, "/tmp");
    config_free(&config);
}

static void every_setting_is_read_and_survives_being_written(void **state)
{
    (void)state;
    setenv("ODD", "/a$HOME/${b}", 1);
    const char *yaml =
        "{name: é 1, targets: {a: $ODD, b: $NO_SUCH/x}, rounds: '7', repetitions: 1e1,"
        " warmup: 0, verify: No, seed: 5_000_000_000, timeout: 250ms, budget: 1h30m,"
        " precision: 2.5%, isolate: yes, oversubscribe: on, launcher: SRUN,"
        " launcher_args: --mpi=pmix 'a b'}";
    for (int pass = 0; pass < 2; pass++) {
        struct config config = load(yaml, NULL, NULL);
        const struct settings *read = &config.settings;
        assert_string_equal(read->name, "é 1");
        assert_string_equal(settings_target(read, "a")->path, "/a$HOME/${b}");
        assert_string_equal(settings_target(read, "b")->missing, "$NO_SUCH is not set");
        assert_true(read->rounds == 7 && read->repetitions == 10 && read->warmup == 0);
        assert_true(!read->verify && read->isolate && read->oversubscribe);
        assert_int_equal(read->seed, 5000000000);
        assert_true(read->timeout_s == 0.25 && read->budget_s == 5400 && read->precision == 0.025);
        assert_string_equal(joined(&read->launcher), "srun");
        assert_string_equal(joined(&read->launcher_args), "--mpi=pmix|a b");
        yaml = yaml_of(config_to_node(&config));
        config_free(&config);
    }
}

static void target_paths_are_expanded_once(void **state)
{
    (void)state;
    setenv("HOME", "/home/zoë", 1);
    setenv("DISK", "/my disk", 1);
    setenv("EMPTY", "", 1);
    assert_int_equal(chdir("/usr"), 0);
    static const char *const pairs[][2] = {
        {"~", "/home/zoë"},
        {"~/x/", "/home/zoë/x"},
        {"/a/~", "/a/~"},
        {"$DISK/x", "/my disk/x"},
        {"${DISK}2", "/my disk2"},
        {"${DISK:-$NO_SUCH}", "/my disk"},
        {"${EMPTY:-${NO_SUCH:-~/y}}/z", "/home/zoë/y/z"},
        {"/$$DISK/$(id)/$", "/$DISK/$(id)/$"},
        {"./a//b", "/usr/a/b"},
        {"../a", "/usr/../a"},
        {"/", "/"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_null(target_at(pairs[i][0]).missing);
        assert_string_equal(target_at(pairs[i][0]).path, pairs[i][1]);
    }
    assert_string_equal(target_at("${EMPTY}/x").missing, "$EMPTY is empty");
    assert_string_equal(target_at("${EMPTY}/x").path, "${EMPTY}/x");
    assert_string_equal(target_at("~no.such.user/x").missing, "~no.such.user has no home folder");
}

static void launcher_templates_are_split_without_a_shell(void **state)
{
    (void)state;
    assert_string_equal(
        launcher_of("launcher: run -n{ranks} \"a \\\" b\" '$(x)' c\\ d '' {command}", NULL),
        "run|-n{ranks}|a \" b|$(x)|c d||{command}");
    assert_string_equal(launcher_of("launcher: [my run, {ranks}, {command}]", NULL),
                        "my run|{ranks}|{command}");
    assert_string_equal(launcher_of("{}", SET("launcher='my run' -H {hosts},x {command}")),
                        "my run|-H|{hosts},x|{command}");
}

static void wrong_settings_say_where_and_why(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"\nrounds: 0", "c.yaml:2: rounds: '0'"},
        {"rounds:", "c.yaml:1: rounds: the value is missing"},
        {"rounds: [1, 2]", "a setting takes one value"},
        {"round: 1", "c.yaml:1: unknown key 'round'; did you mean 'rounds'? Accepted: name, "},
        {"Rounds: 1", "did you mean 'rounds'?"},
        {"ranks: 1", "'ranks' is a parameter: it belongs under matrix"},
        {"target: /tmp", "Or did you mean 'targets'?"},
        {"dtpye: int8", "did you mean 'dtype', under matrix?"},
        {"defaults: &d {}", "x-NAME to hold anchors"},
        {"- rounds: 1", "a config is a mapping"},
        {"name: a/b", "cannot contain '/'"},
        {"timeout: 1:30", "ambiguous"},
        {"targets: /tmp", "such as {tmp: /tmp}"},
        {"targets: {}", "found none"},
        {"targets:\n  a: /a\n  b:", "c.yaml:3: targets.b: expected a folder, found nothing"},
        {"targets:\n  a: ${NO_SUCH}/${X", "'${X' is not one of"},
        {"targets:\n  a: ${X:?no}", "is not one of"},
        {"launcher: sruns", "did you mean 'srun'?"},
        {"launcher: srun --mpi=pmix", "go in launcher_args"},
        {"launcher: run {command} {command}", "{command} once"},
        {"launcher: run -c={command}", "a word of its own"},
        {"launcher: run {rank} {command}", "did you mean '{ranks}'?"},
        {"launcher_args: a 'b", "launcher_args: the quote ' is not closed"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_contains(refusal(pairs[i][0], NULL), pairs[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_apply_without_a_file),
        cmocka_unit_test(every_setting_is_read_and_survives_being_written),
        cmocka_unit_test(target_paths_are_expanded_once),
        cmocka_unit_test(launcher_templates_are_split_without_a_shell),
        cmocka_unit_test(wrong_settings_say_where_and_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
