matrix:
  - {shape: 8x8, pattern: "sample:${DATA:-data}/ocean.nc:SST"}
  - {kernel: read, api: netcdf, source: "~/a$$b.nc:/group/v"}
