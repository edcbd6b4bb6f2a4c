# What the results mean. Nothing here starts a rank.
subdir('safety')
subdir('caveats')
subdir('compare')
subdir('plan')
subdir('explain')
subdir('answers')
subdir('history')
subdir('report')
