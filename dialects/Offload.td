// The `offload` dialect: what device code does that host code cannot.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Offload_Dialect : Dialect {
  let name = "offload";
  let cppNamespace = "::adlir::offload";
  let summary = "Kernels, independent of the device's vendor";
  let description = [{
    A module with the attribute `offload.arch` is device code. These ops stand for the device's
    intrinsics while it is differentiated, and lower to the `gpu` dialect.
  }];
}

def Axis : StringBasedAttr<
    CPred<[{::llvm::isa<::mlir::StringAttr>($_self) &&
            ::llvm::cast<::mlir::StringAttr>($_self).size() == 1 &&
            ::llvm::StringRef("xyz").contains(::llvm::cast<::mlir::StringAttr>($_self).getValue())}]>,
    "\"x\", \"y\" or \"z\"">;

class Coordinate<string mnemonic, string what> : Op<Offload_Dialect, mnemonic, [Pure]> {
  let summary = what;
  let arguments = (ins Axis:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Offload_ThreadIdOp : Coordinate<"thread_id", "The thread's index in its block">;
def Offload_BlockIdOp : Coordinate<"block_id", "The block's index in the grid">;
def Offload_BlockDimOp : Coordinate<"block_dim", "The number of threads in a block">;
def Offload_GridDimOp : Coordinate<"grid_dim", "The number of blocks in the grid">;

def Offload_BarrierOp : Op<Offload_Dialect, "barrier", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits for every thread of the block; the reverse sweep waits at the same point";
  let description = [{
    With `lanes`, it waits only for the lanes of the thread's warp that this mask names.

    `in_sweep` marks a barrier of the block in a gradient. Threads may have returned before it, and
    wait at the gradient's `turn`, between its sweeps. They pass each barrier that the others come
    to, and then its mirror image.
  }];
  let arguments = (ins Optional<I32>:$lanes, UnitAttr:$in_sweep, UnitAttr:$turn);
  let assemblyFormat = "(`lanes` $lanes^)? attr-dict";
}
