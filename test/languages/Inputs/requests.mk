requests: checks.o requests.o
	$(FC) $^ -o $@

%.o: %.f90
	$(FC) -O2 -c $<
