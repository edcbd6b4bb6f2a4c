# The stack's depth varies with its random address, and would steer each run differently.
sanitizers = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all',
              '-fno-sanitize-coverage=stack-depth']
target = 'int LLVMFuzzerTestOneInput(void); int LLVMFuzzerTestOneInput(void) { return 0; }'
can_fuzz = cc.links(target, args: sanitizers, name: 'libFuzzer')
summary('fuzz', can_fuzz ? 'yes' : 'LEFT OUT: needs CC=clang and libFuzzer', section: 'Tests')
if not can_fuzz
  subdir_done()
endif

fuzz_options = {'c_args': sanitizers, 'dependencies': deps, 'include_directories': root,
                'build_by_default': false}
sanitized = static_library('sanitized', sources, kwargs: fuzz_options)

# Given a folder, libFuzzer adds its finds to it. Given a list of seeds, it leaves them alone.
# So that each run tries the same inputs, the seeds are sorted, and the operands of comparisons,
# which include addresses, are not used for mutations.
foreach name, runs : {'calls': 1000, 'config': 5000, 'csv': 20000, 'map': 10000, 'recording': 500, 'results': 1500}
  fuzzer = executable('fuzz_' + name, 'fuzz_' + name + '.c', link_args: sanitizers,
                      link_with: sanitized, kwargs: fuzz_options)
  seeds = run_command('sh', '-c', 'find "$0" -type f | sort',
                      meson.current_source_dir() / 'seeds' / name, env: {'LC_ALL': 'C'}, check: true)
  test('fuzz_' + name, fuzzer, suite: 'fuzz', timeout: 600,
       args: ['-seed=1', '-use_cmp=0', '-runs=@0@'.format(runs), '-timeout=60',
              '-seed_inputs=' + ','.join(seeds.stdout().strip().split('\n'))])
endforeach
