project(
  'bench',
  'c',
  version: '0.1.0',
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
subdir('deps')
libm = cc.find_library('m')
libdl = cc.find_library('dl', required: false)
required_deps = [
  mpi, hwloc, yaml, dependency('threads'), libm, libdl, cc.find_library('rt', required: false),
]

data_dir = get_option('datadir') / 'bench'
plugin_dir = get_option('libdir') / 'bench' / 'plugins'

build_config = configuration_data()
build_config.set_quoted('BENCH_VERSION', meson.project_version())

# The program finds its files by paths from its own folder, so an installation can be moved.
prefix = get_option('prefix')
from_installed_bin = ['--no-symlinks', '--relative-to', prefix / get_option('bindir')]
foreach macro, arguments : {
  'SOURCE_FROM_BUILD': ['--relative-to', meson.project_build_root() / 'bin',
                        meson.project_source_root()],
  'DATA_FROM_BIN': [from_installed_bin, prefix / data_dir],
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
subdir('base')
subdir('kernels')
subdir('bench')

core = static_library('core', sources, dependencies: deps)
core_dep = declare_dependency(link_with: core, dependencies: deps, include_directories: root)
subdir('bin')

subdir('plugins')
subdir('plot')
subdir('share')
install_subdir('configs', install_dir: data_dir)
if not get_option('tests').disabled()
  subdir('tests')
endif
subdir('benchmarks')
