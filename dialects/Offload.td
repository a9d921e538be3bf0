// The `offload` dialect: what device code does that host code cannot.

include "Constraints.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Offload_Dialect : Dialect {
  let name = "offload";
  let cppNamespace = "::adlir::offload";
  let hasOperationAttrVerify = 1;
  let summary = "Kernels, independent of the device's vendor";
  let description = [{
    A module with the attribute `offload.arch` is device code. These ops stand for the device's
    intrinsics while it is differentiated, and lower to the `gpu` dialect, or to the runtime where
    the architecture is "host". `offload.launch` is the host's.
  }];
}

def Axis : OneOf<["x", "y", "z"]>;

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

def Offload_BarrierOp : Op<Offload_Dialect, "barrier",
                           [MemoryEffects<[MemRead, MemWrite]>, WellSpelt]> {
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

def Offload_ShuffleOp : Op<Offload_Dialect, "shuffle",
                           [MemoryEffects<[MemRead, MemWrite]>, AllTypesMatch<["value", "result"]>]> {
  let summary = "The `value` of another lane of the warp, which the lanes in `mask` all ask for";
  let arguments = (ins AnyTypeOf<[F32, F64, I32]>:$value, I32:$lane, I32:$mask);
  let results = (outs AnyTypeOf<[F32, F64, I32]>:$result);
  let assemblyFormat = "$value `from` $lane `among` $mask attr-dict `:` type($result)";
}

def Offload_LaunchOp : Op<Offload_Dialect, "launch", [WellSpelt]> {
  let summary = "Runs a kernel in each thread of a grid of blocks";
  let description = [{
    It takes the three extents of the grid, those of a block, and the kernel's arguments, flattened
    so that each pointer is into a buffer. `writes` lists the arguments that it writes, or writes
    behind.

    `kernel` may go on to name a derivative, as in "step.entry:gradient:cdo": for each order the mode,
    a width above 1, and `c`, `d` or `o` for each argument. Shadows or tangents follow each `d`, and
    the sums for the `o`s come last. `derivative` and `activities` are another spelling of one order.
    With a result, it only prepares the task, for the runtime to resume on memory as it is now.
  }];
  let arguments = (ins StrAttr:$kernel, I64:$grid_x, I64:$grid_y, I64:$grid_z, I64:$block_x,
                       I64:$block_y, I64:$block_z, Variadic<AnyType>:$arguments,
                       OptionalAttr<DenseI32ArrayAttr>:$writes, OptionalAttr<OneOf<["tangent", "gradient"]>>:$derivative,
                       OptionalAttr<Letters<"cdo">>:$activities);
  let results = (outs Optional<AnyType>:$task);
  let assemblyFormat = [{
    $kernel `blocks` `(` $grid_x `,` $grid_y `,` $grid_z `)`
    `threads` `(` $block_x `,` $block_y `,` $block_z `)` ` ` `(` $arguments `)` attr-dict
    `:` functional-type($arguments, $task)
  }];
}
