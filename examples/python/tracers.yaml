# What tracers.py records. `onepass plot tracers.h5` draws it.

points:
  gate: {line: {from: [1.5, 0], to: [1.5, 2], count: 101}}

diagnostics:
  left: count(1, of=tracers)
  energy: mean(u^2 + v^2, of=tracers)/2
  cloud: histogram(x, y, bins=48, min=0, max=2, of=tracers)
  tracks: values(x, of=tracers, ids=[0, 1, 2, 3])
  inflow: values(u, of=gate)
  flux: integral(u, of=gate)

output: {file: tracers.h5, every: 5}
