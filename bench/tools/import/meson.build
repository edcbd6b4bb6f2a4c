sources += files('all_variables.c', 'import.c', 'lines.c')
