project(
  'bench',
  'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
# Without contraction, every instruction set generates the same values.
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-ffp-contract=off', '-Wshadow',
                      '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', language: 'c')

libm = cc.find_library('m')
required_deps = [
  dependency('ompi-c'), dependency('hwloc'), dependency('yaml-0.1'), dependency('threads'), libm,
  cc.find_library('dl', required: false), cc.find_library('rt', required: false),
]
hdf5 = dependency('hdf5-openmpi')
netcdf = declare_dependency(dependencies: dependency('netcdf-mpi'),
  compile_args: '-I' + dependency('netcdf-mpi').get_variable('prefix') / 'include')
pnetcdf = dependency('pnetcdf')
zlib = dependency('zlib')
lzf = dependency('liblzf')
blosc = dependency('blosc')
zstd = dependency('libzstd')
optional_deps = {'hdf5': hdf5, 'netcdf': netcdf, 'pnetcdf': pnetcdf, 'zlib': zlib, 'lzf': lzf,
                 'blosc': blosc, 'zstd': zstd}

data_dir = get_option('datadir') / 'bench'
plugin_dir = get_option('libdir') / 'bench' / 'plugins'

build_config = configuration_data()
build_config.set_quoted('BENCH_VERSION', meson.project_version())
build_config.set_quoted('SOURCE_FROM_BUILD', run_command('realpath', '-m', '--relative-to', meson.project_build_root() / 'bin', meson.project_source_root(), check: true).stdout().strip())
build_config.set_quoted('DATA_FROM_BIN', '..' / data_dir)
build_config.set_quoted('PLUGINS_FROM_BIN', '..' / plugin_dir)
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
subdir('tests')
subdir('benchmarks')
