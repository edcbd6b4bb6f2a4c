api: pnetcdf
nonblocking: true
arrays:
- name: a
  shape: 2x4
  decomp: map:map.txt
  variables: 3
  attributes: 3
  records: 1
- name: b
  shape: 8x66
  memory_dtype: float64
  decomp: scattered:1
  variables: 2
  records: 1
- name: clock
  shape: 1
  decomp: root
  variables: 2
  records: 1
