# The heat solvers, against an install: PKG_CONFIG_PATH=~/onepass/lib/pkgconfig make

FC = mpifort

all: heat_cpp heat_c heat_fortran

heat_cpp: heat.cpp
	$(CXX) $< -o $@ $$(pkg-config --cflags --libs onepass)

heat_c: heat.c
	$(CC) $< -o $@ $$(pkg-config --cflags --libs onepass-c) -lm

heat_fortran: heat.f90
	$(FC) $< -o $@ $$(pkg-config --cflags --libs onepass-fortran)
