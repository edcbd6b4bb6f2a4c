; For record.py: Meep writes one field of 100x100x100 values, five times.
(set! geometry-lattice (make lattice (size 10 10 10)))
(set! pml-layers (list (make pml (thickness 1))))
(set! sources (list (make source (src (make continuous-src (frequency 0.5)))
                          (component Ez) (center 0 0 0))))
(set! resolution 10)
(run-until 0.25 (at-every 0.05 output-efield-z))
(meep-fields-print-times fields)
