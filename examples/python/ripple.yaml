# What ripple.py records.

fields:
  r: hypot(x - 0.5, y - 0.5)

diagnostics:
  energy: integral(v^2 + ddx(h)^2 + ddy(h)^2)/2
  crest: max(h)
  ring: mean(h, by=bin(r, bins=32, min=0, max=0.5))

output: {file: ripple.h5, every: 10}
