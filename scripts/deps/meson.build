# Finds each library, and tries every find by linking a call. Meson's own lookups would take a
# serial HDF5 or netCDF, prefer the system's MPI to a loaded module, and install without an rpath.
#
#   needs     libraries that it stands on        asks    a tool, and its words for the flags
#   check     a condition on its macros          beside  a tool in its prefix's bin/
#   kind      what that condition stands for     pc      its names for pkg-config
#   codec     kernels/codec has a file of this name
libraries = {
  'mpi': {
    'title': 'MPI', 'headers': ['mpi.h'], 'call': 'MPI_File_open', 'library': 'mpi',
    'check': 'defined OPEN_MPI || defined MPICH', 'kind': 'Open MPI or MPICH',
    'asks': ['mpicc', '--showme:compile', '--showme:link'], 'pc': ['ompi-c', 'mpich'],
  },
  'hwloc': {
    'title': 'hwloc', 'headers': ['hwloc.h'], 'call': 'hwloc_topology_init', 'library': 'hwloc',
    'check': 'HWLOC_API_VERSION >= 0x20000', 'kind': 'version 2 or later', 'pc': ['hwloc'],
  },
  'yaml': {
    'title': 'libyaml', 'headers': ['yaml.h'], 'call': 'yaml_parser_parse', 'library': 'yaml',
    'pc': ['yaml-0.1'],
  },
  'hdf5': {
    'title': 'parallel HDF5', 'headers': ['hdf5.h'], 'call': 'H5Pset_fapl_mpio', 'library': 'hdf5',
    'check': 'defined H5_HAVE_PARALLEL', 'kind': 'a parallel build', 'needs': ['mpi'],
    'beside': 'h5pcc', 'pc': ['hdf5', 'hdf5-openmpi'],
  },
  'netcdf': {
    'title': 'parallel netCDF-4', 'headers': ['netcdf.h', 'netcdf_meta.h', 'netcdf_par.h'],
    'call': 'nc_create_par', 'library': 'netcdf',
    'check': 'NC_HAS_PARALLEL4', 'kind': 'a parallel build', 'needs': ['mpi', 'hdf5'],
    'asks': ['nc-config', '--cflags', '--libs'], 'pc': ['netcdf', 'netcdf-mpi'],
  },
  'pnetcdf': {
    'title': 'PnetCDF', 'headers': ['pnetcdf.h'], 'call': 'ncmpi_create', 'library': 'pnetcdf',
    'needs': ['mpi'], 'beside': 'pnetcdf-config', 'pc': ['pnetcdf'],
  },
  'zlib': {
    'title': 'zlib', 'headers': ['zlib.h'], 'call': 'compress2', 'library': 'z', 'pc': ['zlib'],
    'codec': true,
  },
  'lzf': {
    'title': 'liblzf', 'headers': ['lzf.h'], 'call': 'lzf_compress', 'library': 'lzf',
    'pc': ['liblzf'], 'codec': true,
  },
  'blosc': {
    'title': 'c-blosc', 'headers': ['blosc.h'], 'call': 'blosc_compress_ctx', 'library': 'blosc',
    'pc': ['blosc'], 'codec': true,
  },
  'zstd': {
    'title': 'zstd', 'headers': ['zstd.h'], 'call': 'ZSTD_compress', 'library': 'zstd',
    'pc': ['libzstd'], 'codec': true,
  },
}
required_libraries = ['mpi', 'hwloc', 'yaml']

pkg_config = find_program('pkg-config', 'pkgconf', required: false)
pkg_config_env = {'PKG_CONFIG_PATH': ':'.join(get_option('pkg_config_path'))}
library_path = run_command('printenv', 'LIBRARY_PATH', check: false).stdout().strip().split(':')
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
# Naming one of these would put the system's copy of every other library before a module's.
system_folders = ['/usr/include', '/lib', '/lib64', '/usr/lib', '/usr/lib64',
                  '/lib' / multiarch, '/usr/lib' / multiarch]

optional_deps = {}
foreach name, library : libraries
  optional = name not in required_libraries
  refusal = optional and get_option(name).disabled() ? 'disabled' : ''
  needs = []
  foreach need : library.get('needs', [])
    needs += get_variable(need)
    if refusal == '' and not needs[-1].found()
      refusal = 'needs ' + libraries[need]['title']
    endif
  endforeach

  # Each is [how it was found, compiler flags, linker flags]. What is on PATH comes first.
  candidates = []
  if refusal == ''
    refusal = 'not found'
    link_flag = '-l' + library['library']
    if 'asks' in library
      tool = find_program(library['asks'][0], required: false)
      # MPICH's mpicc would hand Open MPI's words to the compiler. It shows a whole command.
      if tool.found() and name == 'mpi' and run_command(tool, library['asks'][1], check: false).returncode() != 0
        compile = []
        link = []
        foreach word : run_command(tool, '-show', check: false).stdout().split()
          compile += word.startswith('-I') ? word : []
          link += word.startswith('-L') or word.startswith('-l') ? word : []
        endforeach
        candidates += [[tool.full_path(), compile, link]]
      elif tool.found()
        candidates += [[tool.full_path(),
                        run_command(tool, library['asks'][1], check: false).stdout().split(),
                        run_command(tool, library['asks'][2], check: false).stdout().split()]]
      endif
    elif 'beside' in library
      tool = find_program(library['beside'], required: false)
      home = tool.found() ? fs.parent(fs.parent(tool.full_path())) : ''
      if tool.found() and fs.is_file(home / 'include' / library['headers'][0])
        candidates += [[home, ['-I' + home / 'include'],
                        ['-L' + home / 'lib', '-L' + home / 'lib64', link_flag]]]
      endif
    endif
    foreach pc : pkg_config.found() ? library['pc'] : []
      compile = run_command(pkg_config, '--cflags', pc, env: pkg_config_env, check: false)
      if compile.returncode() == 0
        link = run_command(pkg_config, '--libs', pc, env: pkg_config_env, check: true)
        home = run_command(pkg_config, '--variable=prefix', pc, env: pkg_config_env, check: true)
        # Debian's netcdf-mpi names the serial headers; the parallel ones are under its prefix.
        candidates += [['pkg-config ' + pc,
                        ['-I' + home.stdout().strip() / 'include'] + compile.stdout().split(),
                        link.stdout().split()]]
      endif
    endforeach
    link = []
    foreach folder : library_path
      if fs.is_absolute(folder) and fs.exists(folder / 'lib' + library['library'] + '.so')
        link += '-L' + folder
      endif
    endforeach
    candidates += [['the compiler\'s search path', [], link + link_flag]]
  endif

  found = dependency('', required: false)
  foreach candidate : candidates
    compile = []
    foreach flag : candidate[1]
      folder = flag.substring(2)
      if not flag.startswith('-I')
        compile += flag
      elif folder not in system_folders and fs.is_absolute(folder) and fs.is_dir(folder)
        compile += '-isystem' + folder
      endif
    endforeach
    link = []
    foreach flag : candidate[2]
      folder = flag.substring(2)
      if not flag.startswith('-L')
        link += flag
      elif folder not in system_folders and fs.is_dir(folder)
        link += [flag, '-Wl,-rpath,' + folder]
      endif
    endforeach
    dep = declare_dependency(compile_args: compile, link_args: link, dependencies: needs)

    label = '@0@ from @1@'.format(library['title'], candidate[0])
    # Meson remembers the result for each text: with the label, a newly installed find is tried.
    probe = ['// ' + label]
    foreach header : library['headers']
      probe += '#include <@0@>'.format(header)
    endforeach
    probe += ['#if !(@0@)'.format(library.get('check', '1')), '#error', '#endif', '']
    call = 'void *volatile call = (void *)@0@;'.format(library['call'])
    if cc.links('\n'.join(probe + [call, 'int main(void) { return !call; }']),
                dependencies: dep, name: label)
      found = dep
      summary(library['title'], candidate[0], section: 'Libraries')
      break
    elif refusal == 'not found' and cc.compiles(probe[1], dependencies: dep)
      right_kind = cc.compiles('\n'.join(probe), dependencies: dep)
      refusal = 'the one from @0@ @1@'.format(
        candidate[0], right_kind ? 'does not link' : 'is not ' + library.get('kind', 'usable'))
    endif
  endforeach

  if not found.found()
    if not optional or get_option(name).enabled()
      error('@0@: @1@. See docs/install.md.'.format(library['title'], refusal))
    endif
    summary(library['title'], 'LEFT OUT: ' + refusal, section: 'Libraries')
  endif
  set_variable(name, found)
  if optional
    optional_deps += {name: found}
  endif
endforeach
