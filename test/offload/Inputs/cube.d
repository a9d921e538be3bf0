@compute(CompileFor.deviceOnly) module cube;

import ldc.dcompute;

alias Floats = GlobalPointer!float;

pragma(mangle, "llvm.nvvm.read.ptx.sreg.tid.x") uint threadId();

extern (C):

void __enzyme_autodiff(void function(Floats, Floats), Floats, Floats, Floats, Floats);

void cube(Floats x, Floats y)
{
    const i = threadId();
    y[i] = x[i] * x[i] * x[i];
}

@kernel void cube_gradient(Floats x, Floats dx, Floats y, Floats dy)
{
    __enzyme_autodiff(&cube, x, dx, y, dy);
}
