project(
  'bench',
  'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

fs = import('fs')
cc = meson.get_compiler('c')
# Without contraction, every instruction set generates the same values.
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-ffp-contract=off', '-Wshadow',
                      '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', language: 'c')

# Sets mpi, hwloc, yaml and each optional library's variable, and `optional_deps`.
subdir('scripts/deps')
libm = cc.find_library('m')
libdl = cc.find_library('dl', required: false)
required_deps = [
  mpi, hwloc, yaml, dependency('threads'), libm, libdl, cc.find_library('rt', required: false),
]

data_dir = get_option('datadir') / 'bench'
recorder_dir = get_option('libdir') / 'bench'
plugin_dir = get_option('libdir') / 'bench' / 'plugins'

build_config = configuration_data()
build_config.set_quoted('BENCH_VERSION', meson.project_version())

# The program finds its files by paths from its own folder, so an installation can be moved.
prefix = get_option('prefix')
from_installed_bin = ['--no-symlinks', '--relative-to', prefix / get_option('bindir')]
foreach macro, arguments : {
  'SOURCE_FROM_BUILD': ['--relative-to', meson.project_build_root() / 'bench',
                        meson.project_source_root()],
  'DATA_FROM_BIN': [from_installed_bin, prefix / data_dir],
  'RECORDER_FROM_BIN': [from_installed_bin, prefix / recorder_dir],
  'PLUGINS_FROM_BIN': [from_installed_bin, prefix / plugin_dir],
}
  relative_path = run_command('realpath', '--canonicalize-missing', arguments, check: true)
  build_config.set_quoted(macro, relative_path.stdout().strip())
endforeach

deps = required_deps
foreach name, dep : optional_deps
  build_config.set10('HAVE_' + name.to_upper(), dep.found())
  deps += dep
endforeach
configure_file(output: 'build_config.h', configuration: build_config)

root = include_directories('.')
sources = []
subdir('kernels')
subdir('bench')
subdir('kernels/codec/plugins')
subdir('plot')

# Meson builds a target beside its sources; users find these two at shorter paths.
run_command('sh', '-ec', '''cd "$0"; rm -rf bin plugins; mkdir bin
                            ln -s ../bench/bench bin; ln -s kernels/codec/plugins .''',
            meson.project_build_root(), check: true)

doc_dir = get_option('datadir') / 'doc' / 'bench'
install_subdir('configs', install_dir: data_dir)
install_subdir('docs', install_dir: doc_dir, strip_directory: true, exclude_files: 'bench.1')
install_data('docs/aggregate.c', install_dir: data_dir / 'docs')
install_data('CHANGELOG.md', 'LICENSE', install_dir: doc_dir)
install_man('docs/bench.1')
install_data('scripts/bench.sbatch', 'scripts/nightly.sbatch', install_dir: data_dir)
install_data('scripts/bench.bash', rename: 'bench',
             install_dir: get_option('datadir') / 'bash-completion' / 'completions')

if not get_option('tests').disabled()
  subdir('tests')
endif
subdir('tests/benchmarks')
