sources += files('forecast.c', 'plan.c', 'report.c', 'size_model.c')
