cmocka = dependency('cmocka', required: get_option('tests'))
# Each test_*.c under unit/ is a program, also in a suite named after its folder.
# After adding one, run `meson setup --reconfigure build`.
listing = run_command('find', meson.current_source_dir() / 'unit', '-name', 'test_*.c',
                      '-printf', 'unit/%P\\n', check: true)
unit_tests = cmocka.found() ? listing.stdout().split() : []
# Lone MPI processes share one session folder, which the first to end removes.
foreach source : unit_tests
  name = fs.stem(source)
  test(name, executable(name, source, dependencies: [core_dep, cmocka],
                        c_args: '-DTESTS_FOLDER="@0@"'.format(meson.current_source_dir()),
                        override_options: ['optimization=0'], build_by_default: false),
       suite: ['unit', fs.name(fs.parent(source))], timeout: 120,
       is_parallel: not fs.read(source).contains('MPI_Init('))
endforeach
summary('unit', cmocka.found() ? 'yes' : 'LEFT OUT: needs cmocka', section: 'Tests')

subdir('fuzz')
subdir('preload')
alias_target('end-to-end-programs', bench, plugins, preloads)

# Debian's Python packages belong to /usr/bin/python3, which need not be the first on PATH.
test_modules = ['pytest', 'yaml', 'scipy', 'h5py', 'hdf5plugin', 'netCDF4', 'matplotlib']
has_modules = 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))'
end_to_end = 'LEFT OUT: needs Python with ' + ', '.join(test_modules)
foreach name : ['python3', '/usr/bin/python3']
  python = find_program(name, required: false)
  if python.found() and run_command(python, '-c', has_modules, test_modules, check: false).returncode() == 0
    test('end-to-end', python, args: ['-m', 'pytest'], workdir: meson.current_source_dir(),
         env: {'BENCH_BUILD': meson.project_build_root()}, depends: [bench, plugins, preloads],
         suite: 'e2e', is_parallel: false, timeout: 3600)
    end_to_end = 'yes'
    break
  endif
endforeach
if end_to_end != 'yes' and get_option('tests').enabled()
  error('The end-to-end tests need Python with ' + ', '.join(test_modules))
endif
summary('end-to-end', end_to_end, section: 'Tests')
