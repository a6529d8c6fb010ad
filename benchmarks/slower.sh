#!/usr/bin/env bash
# The optimisations that may measure slower. It needs an H100 or H200, and passes its arguments on to `bench`.
set -euo pipefail
trials=(--specs benchmarks/specs --out build/trials --package trials)
warpwright generate "${trials[@]}"
warpwright bench trial_large trial_one_wave trial_short_k --variant all --rival cuBLAS "${trials[@]}" "$@"
