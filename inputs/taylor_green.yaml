# The Taylor-Green vortex at Re 1600: a smooth flow that breaks down into turbulence. It needs
# 4 GiB and a few minutes of an H100. docs/validation.md compares it with a published simulation.

constants:
  mach: 0.1
  reynolds: 1600
  p0: 1/(1.4*mach^2)        # The pressure that makes the speed of sound 1/mach.

grid: {cells: 256, upper: 2*pi, order: 6}
model: {name: navier_stokes, viscosity: 1/reynolds, gamma: 1.4, prandtl: 0.71}

initial:
  u: sin(x)*cos(y)*cos(z)
  v: -cos(x)*sin(y)*cos(z)
  w: 0
  p: p0 + (cos(2*x) + cos(2*y))*(cos(2*z) + 2)/16
  rho: p/p0                 # At one temperature.

time:
  end: 20
  cfl: 0.9                  # The step follows from a maximum in the diagnostics' own kernel.

fields:
  vorticity: sqrt((ddy(w) - ddz(v))^2 + (ddz(u) - ddx(w))^2 + (ddx(v) - ddy(u))^2)
  # The second and third invariants of the velocity gradient A: -tr(A^2)/2 and -det(A).
  Q: -(ddx(u)^2 + ddy(v)^2 + ddz(w)^2)/2 - ddy(u)*ddx(v) - ddz(u)*ddx(w) - ddz(v)*ddy(w)
  R: ddx(u)*(ddz(v)*ddy(w) - ddy(v)*ddz(w)) + ddy(u)*(ddx(v)*ddz(w) - ddz(v)*ddx(w))
    + ddz(u)*(ddy(v)*ddx(w) - ddx(v)*ddy(w))
  Qw: mean(vorticity^2)/4   # Their usual scale.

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
  energy_spectrum: 0.5*spectrum(u, v, w)    # E(k): it sums to the mean of |u|^2/2.
  qr_pdf:                                   # A joint PDF, which turbulence makes a teardrop.
    histogram(R/Qw^1.5, Q/Qw, bins=96, min=(-8, -10), max=(8, 10), density=true)
  vorticity_slice: slice(vorticity, x=0)    # The plane of cells at a face of the box.

output:
  - {file: taylor_green.h5, interval: 0.05}       # It takes all that the others do not list.
  - file: taylor_green_structure.h5
    interval: 0.25
    diagnostics: [gradient_skewness, gradient_flatness, vorticity_pdf, u_rms, energy_spectrum, qr_pdf]
  # Half a megabyte a row. Try: onepass plot taylor_green_slices.h5 --times 5,8,12 -o slices.png
  - {file: taylor_green_slices.h5, interval: 1, diagnostics: [vorticity_slice]}

checkpoint: {file: taylor_green_state.h5, every: 5000}   # Continue with --resume.
