# What release 0.2 ran to write run.h5, means.h5, state.h5 and the snapshots beside it. It calls no
# transcendental function, so every machine gets the same bits.
grid:
  cells: [4, 5, 3]
  upper: [2, 1, 1]
  order: 2
  periodic: [true, false, true]
  faces: {y: s*(1 + s)/2}
model: {name: advection_diffusion, diffusivity: 0.02, velocity: [1, 0, -0.25]}
boundaries:
  y: {a: [1, null]}
initial:
  a: (7*ix + 3*iy^2 + ix*iz) % 5
time: {steps: 6, dt: 0.01}
diagnostics:
  spread: {value: rms(a), units: K, description: Spread of a}
  layers: mean(a, by=y)
  map: mean(a, by=(y, x))
  pdf: histogram(a, bins=4, min=0, max=4)
  average: time_mean(map)
  change: rate(layers)
  window: time_mean(layers, reset=true)
  area: time_integral(spread, from=0.02)
output:
  - {file: run.h5, every: 2}
  - {file: means.h5, every: 4, sample: {every: 1}, diagnostics: [window, area]}
snapshots: {file: flow.h5, every: 6}
checkpoint: {file: state.h5}
