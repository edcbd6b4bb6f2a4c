sources += files(
  'choices.c',
  'comparison.c',
  'comparison_print.c',
  'differences.c',
  'gate.c',
  'matchup.c',
  'pairing.c',
  'question.c',
  'ranking.c',
  'ranking_print.c',
  'verdict.c',
  'wording.c',
)
