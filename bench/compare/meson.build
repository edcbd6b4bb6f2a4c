sources += files(
  'advice.c',
  'comparison.c',
  'differences.c',
  'pairing.c',
  'report.c',
)
