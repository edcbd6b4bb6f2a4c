#!/bin/bash
#SBATCH --job-name=bench
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --exclusive
#SBATCH --time=01:00:00
#SBATCH --output=bench-%j.log
#
# Runs one config and draws its figures. Copy it, and fit the lines above to your machine.
#
#   sbatch bench.sbatch                                     runs quick.yaml
#   sbatch bench.sbatch big2d.yaml --set ranks=4,8          further words go to bench
set -euo pipefail

# Load what bench was built with, and put it on PATH. For example:
#   module load openmpi hdf5-parallel netcdf-parallel
#   PATH=$HOME/.local/bin:$PATH

config=${1:-quick.yaml}
run=results/$(basename "$config" .yaml)-$SLURM_JOB_ID

# bench starts its own job steps on the whole allocation. It ends before the time limit, and
# `bench --resume DIR` in another job measures the rest.
status=0
bench --config "$config" --output "$run" "${@:2}" || status=$?

# A run with a failed case still has a report, which shows the failure.
if [[ -f $run/summary.csv ]]; then
    bench plot "$run"
fi
exit "$status"
