// programs.cu has another kernel of this name.
static __global__ void diffuse(double *u) { u[threadIdx.x] = exp(u[threadIdx.x] / 4); }

void launch_in_other_file(double *u, int count) { diffuse<<<1, count>>>(u); }
