cmocka = dependency('cmocka', required: get_option('tests'))
unit_tests = []
subdir('unit/codec')
subdir('unit/config')
subdir('unit/core')
subdir('unit/stats')
subdir('fuzz')
foreach source : unit_tests
  name = import('fs').stem(source)
  test(name, executable(name, source, dependencies: [core_dep, cmocka]), suite: 'unit')
endforeach
