sources += files(
  'advice.c',
  'caveats.c',
  'comparison.c',
  'differences.c',
  'gate.c',
  'matchup.c',
  'pairing.c',
  'ranking.c',
  'ranking_report.c',
  'report.c',
  'verdict.c',
  'wording.c',
)
