sources += files(
  'axis.c',
  'case.c',
  'fit.c',
  'mapping.c',
  'param_set.c',
  'params.c',
  'variant.c',
  'workload.c',
)
