#!/usr/bin/env bash
# `onepass trends` on a series that the solver writes. The argument is the folder of both programs.
set -euo pipefail

bin=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Rows are two steps apart. The wave falls from 8 to 0 and rises again every 16 steps.
cat >wave.yaml <<'YAML'
backend: cpu
grid: {cells: 2}
model: {name: advection_diffusion}
initial: {a: 1}
time: {steps: 20, dt: 0.25}
diagnostics:
  wave: abs(step % 16 - 8) * max(a)
  three: 3 * max(a)
  profile: mean(a, by=x)
output: {file: wave.h5, every: 2}
YAML
"$bin/solver" wave.yaml --quiet

trends() { "$bin/onepass" trends wave.h5 "$@"; }

# refused STATUS TEXT ARGUMENT...
refused() {
  local status=0
  trends "${@:3}" >out 2>err || status=$?
  if [[ $status != "$1" || -s out ]] || ! grep -q -- "$2" err; then
    echo "trends ${*:3} exited with $status and said: $(cat out err)"
    exit 1
  fi
}

header=start_step,end_step,change,start_time,end_time,start_value,end_value
printf '%s\n' $header 0,8,-8,0,2,8,0 8,16,8,2,4,0,8 16,20,-4,4,5,8,4 >expected
trends wave --threshold 4 | diff expected -
trends wave --threshold 4.5 | diff <(head -n 3 expected) -
trends wave --threshold 9 | diff <(echo $header) -
trends wave --over three --threshold 2 | cut -d, -f1-3 | tail -n +2 |
  diff <(printf '%s\n' 0,8,-2.6666666666666665 8,16,2.6666666666666665) -

refused 2 'threshold must be' wave --threshold 0
refused 2 'threshold must be' wave --threshold nan
refused 2 'threshold is required' wave
refused 2 'no diagnostic' wav --threshold 1
refused 2 'trends need one' profile --threshold 1
refused 2 'trends need one' wave --over profile --threshold 1

if trends wave --threshold 4 --backend cuda >on_gpu 2>/dev/null; then
  diff expected on_gpu
else
  refused 1 'needs a GPU' wave --threshold 4 --backend cuda
fi
