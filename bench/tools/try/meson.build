sources += files(
  'attempt.c',
  'candidate.c',
  'conclusion.c',
  'file_parts.c',
  'fingerprints.c',
  'outputs.c',
  'proof.c',
  'try.c',
)
