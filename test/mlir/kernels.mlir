// Launches of the gpu dialect, on the CPU and as PTX.
// REQUIRES: ptxas
// RUN: %cases
// RUN: %compile-cases -DKEEPS_MEMORY %t.mlir --ad-save-ptx=%t
// RUN: ptxas -arch=sm_75 %t.sm_75.ptx -o %t.cubin
// RUN: env ADLIR_DEVICE=cpu %t
// RUN: env ADLIR_DEVICE=gpu LD_LIBRARY_PATH=%build/test/ptx/stand-in %t
module attributes {gpu.container_module} {

gpu.module @kernels {
  func.func private @wave(%x: f64, %s: f64) -> f64 {
    %phase = arith.mulf %x, %s : f64
    %r = math.sin %phase : f64
    return %r : f64
  }

  gpu.func @waves(%x: memref<?xf64>, %y: memref<?xf64>, %s: f64) kernel {
    %c0 = arith.constant 0 : index
    %i = gpu.global_id x
    %n = memref.dim %x, %c0 : memref<?xf64>
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %entry = memref.load %x[%i] : memref<?xf64>
      %new = func.call @wave(%entry, %s) : (f64, f64) -> f64
      memref.store %new, %y[%i] : memref<?xf64>
    }
    gpu.return
  }

  gpu.func @mirror(%x: memref<2x32xf64>, %sum: memref<f64>)
      workgroup(%tile: memref<32xf64, #gpu.address_space<workgroup>>) kernel {
    %row = gpu.block_id y
    %i = gpu.thread_id x
    %own = memref.load %x[%row, %i] : memref<2x32xf64>
    memref.store %own, %tile[%i] : memref<32xf64, #gpu.address_space<workgroup>>
    gpu.barrier
    %other = affine.apply affine_map<(i) -> (31 - i)>(%i)
    %far = memref.load %tile[%other] : memref<32xf64, #gpu.address_space<workgroup>>
    %one = arith.constant 1 : i32
    %warp = arith.constant 32 : i32
    %near, %valid = gpu.shuffle down %own, %one, %warp : f64
    %product = arith.mulf %far, %near : f64
    memref.store %product, %x[%row, %i] : memref<2x32xf64>
    %unused = memref.atomic_rmw addf %product, %sum[] : (f64, memref<f64>) -> f64
    gpu.return
  }
}

func.func @on_device(%x: memref<?xf64>, %s: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  %start = gpu.wait async
  %a, %allocated = gpu.alloc async [%start] (%n) : memref<?xf64>
  %copied = gpu.memcpy async [%allocated] %a, %x : memref<?xf64>, memref<?xf64>
  gpu.wait [%copied]
  %b = gpu.alloc (%n) : memref<?xf64>
  gpu.launch_func @kernels::@waves blocks in (%c2, %c1, %c1) threads in (%c2, %c1, %c1) args(%a : memref<?xf64>, %b : memref<?xf64>, %s : f64)
  gpu.launch_func @kernels::@waves blocks in (%c2, %c1, %c1) threads in (%c2, %c1, %c1) args(%b : memref<?xf64>, %a : memref<?xf64>, %s : f64)
  gpu.memcpy %x, %a : memref<?xf64>, memref<?xf64>
  gpu.dealloc %a : memref<?xf64>
  gpu.dealloc %b : memref<?xf64>
  return
}

func.func @from_host(%x: memref<2x32xf64>, %sum: memref<f64>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  gpu.launch_func @kernels::@mirror blocks in (%c1, %c2, %c1) threads in (%c32, %c1, %c1) args(%x : memref<2x32xf64>, %sum : memref<f64>)
  return
}

func.func @in_line(%x: memref<32xf64>) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %own = memref.load %x[%tx] : memref<32xf64>
    %all = gpu.all_reduce add %own uniform {} : (f64) -> f64
    %most = gpu.subgroup_reduce maximumf %own : (f64) -> f64
    %both = arith.mulf %own, %most : f64
    %share = arith.divf %both, %all : f64
    memref.store %share, %x[%tx] : memref<32xf64>
    gpu.terminator
  }
  return
}

}
