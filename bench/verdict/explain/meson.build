sources += files(
  'causes.c',
  'change.c',
  'evidence.c',
  'explanation.c',
  'findings_export.c',
  'prescriptions.c',
  'remedies.c',
)
