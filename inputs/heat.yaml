# Heat that spreads while it is carried along x, in a periodic box. The solution is known, so the
# run measures its own error.
#
#   mpirun solver heat.yaml      then      onepass show heat.h5
#
# Try --set grid.order=2, or --set grid.cells=128, and watch the error grow.

constants:                  # Any number below may be an expression of these.
  kappa: 0.01
  speed: 1

grid:
  cells: 256                # One value stands for x, y and z.
  upper: 2*pi               # The lower corner is 0 unless given.
  order: 4                  # Of the central differences: 2, 4, 6 or 8.

model:
  name: advection_diffusion
  diffusivity: kappa
  velocity: [speed, 0, 0]

initial:                    # Each key is one stored field.
  T: exact

time:
  end: 0.5
  cfl: 0.8                  # That share of the longest stable step; or give dt.

fields:                     # Computed inside the diagnostics' kernel, and never stored.
  exact: 1 + exp(-14*kappa*t)*sin(3*(x - speed*t))*cos(2*y)*cos(z)
  miss: T - exact

diagnostics:                # All of these make one kernel and one all-reduce.
  error: {value: rms(miss), units: K, description: Error against the exact solution}
  worst: argmax(abs(miss))  # Its value, cell and position.
  T_total: true             # Built in; --list shows the others.
  T_min: true
  T_max: true
  swing: {value: rms(T - 1), units: K}
  decay_rate: -rate(log(swing))             # 14 kappa.
  hot_share: mean(T > 1.5)
  hot_mean: mean(T, where=T > 1.5)
  steepest: max(abs(ddx(T)))
  sensor: probe(T, x=0.5, y=0, z=0)
  T_pdf: histogram(T, bins=64, min=0, max=2)

output:
  file: heat.h5
  every: 2                  # Steps. The first and last always get a row.
