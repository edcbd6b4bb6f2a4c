sanitizers = ['-fsanitize=address,undefined,float-cast-overflow', '-fno-sanitize-recover=all']
can_fuzz = cc.links('int main(void) { return 0; }', args: sanitizers, name: 'ASan and UBSan')
summary('fuzz', can_fuzz ? 'yes' : 'LEFT OUT: needs ASan and UBSan', section: 'Tests')
if not can_fuzz
  assert(not get_option('tests').enabled(), 'The fuzz tests need ASan and UBSan')
  subdir_done()
endif

# With clang, -Dc_args=-fsanitize=fuzzer-no-link builds the targets for libFuzzer.
libfuzzer = get_option('c_args').contains('-fsanitize=fuzzer-no-link')

# Only the code that reads users' text is compiled again. It is linked whole, or `core`'s copy
# would serve the commands.
reader_sources = []
foreach source : sources
  if fs.name(fs.parent(source)) in ['base', 'yaml', 'table', 'stats', 'case', 'config', 'results',
                                    'compare', 'plan']
    reader_sources += source
  endif
endforeach
fuzz_options = {'dependencies': deps, 'include_directories': root, 'build_by_default': false,
                'override_options': ['optimization=1', 'b_sanitize=none']}
readers = static_library('readers', reader_sources, kwargs: fuzz_options,
  c_args: [sanitizers, libfuzzer ? [] : '-fsanitize-coverage=trace-pc'])

foreach name, runs : {'config': 8000, 'csv': 100000, 'results': 4000}
  fuzzer = executable('fuzz_' + name, 'fuzz_' + name + '.c', libfuzzer ? [] : 'mutator.c',
    c_args: sanitizers, link_args: [sanitizers, libfuzzer ? '-fsanitize=fuzzer' : []],
    link_whole: readers, link_with: core, kwargs: fuzz_options)
  if not libfuzzer
    test('fuzz_' + name, fuzzer, suite: 'fuzz', timeout: 600,
         args: ['1', runs.to_string(), meson.current_source_dir() / 'seeds' / name])
  endif
endforeach
