sources += files('forecast.c', 'plan.c', 'plan_wording.c', 'size_model.c')
