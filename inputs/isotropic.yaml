# Forced isotropic turbulence in a periodic box, with its energy spectrum.
#
#   solver isotropic.yaml      then      onepass plot isotropic.h5 kinetic_energy E_k --log -o box.png
#
# This size is for a GPU. For a laptop: --set constants.n=32. The viscosity follows the size.

constants:
  n: 128
  nu: 0.012*(32/n)^(4/3)    # So that the smallest eddies keep their size in cells.
  force: 0.15
  p0: 30                    # The speed of sound is then 6.5.
  settled: 15               # The averages start here.

grid: {cells: n, upper: 2*pi, order: 6}
model: {name: navier_stokes, viscosity: nu}

fields:
  # A force at wavenumber 2, with no divergence and so little sound. Its phases drift apart, so that
  # on average it favours no place.
  fx: force*(sin(2*y + 0.31*t) + sin(2*z - 0.43*t))
  fy: force*(sin(2*z + 0.37*t + 1) + sin(2*x - 0.29*t))
  fz: force*(sin(2*x + 0.41*t + 2) + sin(2*y - 0.23*t + 3))

sources:                    # Added to the time derivatives of stored fields, at every stage.
  mx: fx
  my: fy
  mz: fz                    # E has none, so the work comes out of the heat, and the gas stays as warm.

initial:                    # Eddies with no symmetry between them.
  rho: 1
  p: p0
  u: 0.5*(sin(2*y + z) + cos(y - 3*z))
  v: 0.5*(sin(2*z + x + 1) + cos(z - 3*x + 2))
  w: 0.5*(sin(2*x + y + 4) + cos(x - 3*y + 5))

time: {end: 40, cfl: 0.9}

diagnostics:
  kinetic_energy: true
  power: {value: mean(u*fx + v*fy + w*fz), description: Work of the force}
  kinetic_energy_loss: true                             # With the power, it makes dK/dt.
  dissipation: true                                     # Less, unless the grid resolves all.
  re_lambda: {value: kinetic_energy*sqrt(20/(3*nu*dissipation)), description: Taylor's Reynolds number}
  resolution: {value: n/2*(nu^3/dissipation)^0.25, description: k_max times Kolmogorov's length}
  gradient_skewness: skewness(ddx(u))                   # Negative, as energy cascades.
  max_mach: true
  E_now: {value: "spectrum(u, v, w)/2", enabled: false}
  E_k:
    value: if(t < settled, E_now, time_mean(E_now, from=settled))
    description: Energy in each shell of wavenumber; once settled, its mean over time

output:
  file: isotropic.h5
  interval: 0.1
  sample: rows              # Without this, the time mean would need a spectrum at every step.

checkpoint: {file: isotropic_state.h5, every: 5000}     # Continue with --resume.

# To see the vortices, add this, and open isotropic.xdmf in ParaView:
# snapshots:
#   file: isotropic.h5
#   interval: 5
#   type: float32
#   fields:
#     vorticity: sqrt((ddy(w) - ddz(v))^2 + (ddz(u) - ddx(w))^2 + (ddx(v) - ddy(u))^2)
