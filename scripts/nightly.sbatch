#!/bin/bash
#SBATCH --job-name=bench-nightly
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --exclusive
#SBATCH --time=00:30:00
#SBATCH --output=bench-nightly-%j.log
#SBATCH --mail-type=FAIL
#
# Runs one config now and at 02:00 every night, and fails when a case has changed for the worse.
# Copy it, and fit the lines above to your machine: each night's job takes its size from them.
#
#   sbatch nightly.sbatch my.yaml        further words go to bench
#   scancel --name=bench-nightly         ends the series
set -euo pipefail

# The next night is booked first, so that no failure ends the series.
sbatch --begin=02:00 "$0" "$@"

# Load what bench was built with, and put it on PATH. For example:
#   module load openmpi hdf5-parallel netcdf-parallel
#   PATH=$HOME/.local/bin:$PATH

config=${1:-quick.yaml}
nights=results/nightly-$(basename "$config" .yaml)
run=$nights/$(date -u +%Y%m%d)-$SLURM_JOB_ID

# A case that fails every night is no news, so the history decides how the job ends.
bench --config "$config" --output "$run" "${@:2}" || [[ $? == 1 && -f $run/summary.csv ]]
bench history "$nights" --fail-slower 10% --junit "$nights/junit.xml"
