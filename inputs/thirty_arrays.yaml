# Thirty stored arrays, each summed at every step. One kernel reads them all, and one all-reduce
# carries all thirty sums. It needs 4.5 GiB; on a laptop, add --set grid.cells=64.

grid: {cells: 256, upper: 2*pi, order: 2}
model: {name: advection_diffusion, diffusivity: 0.01, velocity: [1, 0.5, 0.25]}
time: {steps: 10}

initial:                    # Array k has the mean k, which the scheme conserves.
  a01: 1 + sin(2*x)*cos(2*y)*cos(2*z)
  a02: 2 + sin(3*x)*cos(3*y)*cos(1*z)
  a03: 3 + sin(4*x)*cos(1*y)*cos(2*z)
  a04: 4 + sin(5*x)*cos(2*y)*cos(1*z)
  a05: 5 + sin(1*x)*cos(3*y)*cos(2*z)
  a06: 6 + sin(2*x)*cos(1*y)*cos(1*z)
  a07: 7 + sin(3*x)*cos(2*y)*cos(2*z)
  a08: 8 + sin(4*x)*cos(3*y)*cos(1*z)
  a09: 9 + sin(5*x)*cos(1*y)*cos(2*z)
  a10: 10 + sin(1*x)*cos(2*y)*cos(1*z)
  a11: 11 + sin(2*x)*cos(3*y)*cos(2*z)
  a12: 12 + sin(3*x)*cos(1*y)*cos(1*z)
  a13: 13 + sin(4*x)*cos(2*y)*cos(2*z)
  a14: 14 + sin(5*x)*cos(3*y)*cos(1*z)
  a15: 15 + sin(1*x)*cos(1*y)*cos(2*z)
  a16: 16 + sin(2*x)*cos(2*y)*cos(1*z)
  a17: 17 + sin(3*x)*cos(3*y)*cos(2*z)
  a18: 18 + sin(4*x)*cos(1*y)*cos(1*z)
  a19: 19 + sin(5*x)*cos(2*y)*cos(2*z)
  a20: 20 + sin(1*x)*cos(3*y)*cos(1*z)
  a21: 21 + sin(2*x)*cos(1*y)*cos(2*z)
  a22: 22 + sin(3*x)*cos(2*y)*cos(1*z)
  a23: 23 + sin(4*x)*cos(3*y)*cos(2*z)
  a24: 24 + sin(5*x)*cos(1*y)*cos(1*z)
  a25: 25 + sin(1*x)*cos(2*y)*cos(2*z)
  a26: 26 + sin(2*x)*cos(3*y)*cos(1*z)
  a27: 27 + sin(3*x)*cos(1*y)*cos(2*z)
  a28: 28 + sin(4*x)*cos(2*y)*cos(1*z)
  a29: 29 + sin(5*x)*cos(3*y)*cos(2*z)
  a30: 30 + sin(1*x)*cos(1*y)*cos(1*z)

diagnostics:                # Built-ins: NAME_total is integral(NAME).
  a01_total: true
  a02_total: true
  a03_total: true
  a04_total: true
  a05_total: true
  a06_total: true
  a07_total: true
  a08_total: true
  a09_total: true
  a10_total: true
  a11_total: true
  a12_total: true
  a13_total: true
  a14_total: true
  a15_total: true
  a16_total: true
  a17_total: true
  a18_total: true
  a19_total: true
  a20_total: true
  a21_total: true
  a22_total: true
  a23_total: true
  a24_total: true
  a25_total: true
  a26_total: true
  a27_total: true
  a28_total: true
  a29_total: true
  a30_total: true

output: {file: thirty_arrays.h5, every: 1}
