# The Taylor-Green vortex for a laptop, at a Reynolds number that 48^3 cells resolve.

constants:
  mach: 0.1
  reynolds: 200
  p0: 1/(1.4*mach^2)        # The pressure that makes the speed of sound 1/mach.

grid: {cells: 48, upper: 2*pi, order: 6}
model: {name: navier_stokes, viscosity: 1/reynolds, gamma: 1.4, prandtl: 0.71}

initial:
  u: sin(x)*cos(y)*cos(z)
  v: -cos(x)*sin(y)*cos(z)
  w: 0
  p: p0 + (cos(2*x) + cos(2*y))*(cos(2*z) + 2)/16
  rho: p/p0                 # At one temperature.

time:
  end: 12
  cfl: 0.9                  # The step follows from a maximum in the diagnostics' own kernel.

fields:
  vorticity: sqrt((ddy(w) - ddz(v))^2 + (ddz(u) - ddx(w))^2 + (ddx(v) - ddy(u))^2)

diagnostics:
  kinetic_energy: true
  decay: {value: -rate(kinetic_energy), description: -dE/dt}   # Over the step before the row.
  dissipation: true
  enstrophy: true
  max_mach: true
  mass: true
  total_energy: true
  strongest_vortex: argmax(vorticity)
  gradient_skewness: skewness(ddx(u))       # Central moments take a second pass.
  gradient_flatness: kurtosis(ddx(u))
  vorticity_pdf: histogram(vorticity, bins=80, min=0.01, max=200, log=true)
  u_rms: rms(u, by=z)                       # A profile: one value for each plane.

output:
  - {file: taylor_green_small.h5, interval: 0.05}       # It takes all that the other does not list.
  - file: taylor_green_small_structure.h5
    interval: 0.25
    diagnostics: [gradient_skewness, gradient_flatness, vorticity_pdf, u_rms]

checkpoint: {file: taylor_green_small_state.h5, every: 5000}   # Continue with --resume.
