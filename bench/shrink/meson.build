sources += files(
  'bug_report.c',
  'minimize.c',
  'shrink.c',
)
