// The attributes that Adlir puts on other dialects' ops, and the notes that it puts on LLVM's
// functions before import. python/tables.py makes the C names, the verifier's table and the manual.

class Mark<string name_, string type_, list<string> on_, string summary_> {
  string name = name_;
  string type = type_;      // The class of its value.
  list<string> on = on_;    // The ops that may have it; any if empty.
  list<string> values = []; // The strings that it may be; any if empty.
  string summary = summary_;
}

defvar Functions = ["func.func", "llvm.func"];

// Dropping one costs only speed, or a name in the debugger. Each holds within one request.
class Hint<string name, string type, list<string> on, string summary>
    : Mark<name, type, on, summary>;

def SPACE : Hint<"ad.space", "IntegerAttr", [], "It overlaps no access of another alias space">;
def STABLE : Hint<"ad.stable", "UnitAttr", ["llvm.load", "llvm.call"],
                  "Nothing overwrites what it reads">;
def UNDOABLE : Hint<"ad.undoable", "UnitAttr", ["llvm.load"],
                    "Only stores, copies, fills and frees of its alias space change what it reads">;
def WRITERS : Hint<"ad.writers", "IntegerAttr", [],
                   "A write's class in its alias space, or those that may change what a load reads, as bits">;
def SETTLED : Hint<"ad.settled", "UnitAttr", [],
                   "Nothing overwrites what it reads once its outermost loop has ended">;
def UNSEEN : Hint<"ad.unseen", "UnitAttr", [], "No undoable load depends on its being undone">;
def HIDDEN : Hint<"ad.hidden", "UnitAttr", [], "Only the request can read what it writes">;
def PRIVATE : Hint<"ad.private", "UnitAttr", [], "Only its own fused piece reads what it writes">;
def PARTIAL : Hint<"ad.partial", "UnitAttr", [], "Only the derivative needs it">;
def UNNEEDED : Hint<"ad.unneeded", "UnitAttr", ["llvm.store"],
                    "The caller did not ask for what it writes">;
def LANES : Hint<"ad.lanes", "UnitAttr", [], "It makes the first lane's shadow">;
def REVERSE : Hint<"ad.reverse", "UnitAttr", ["scf.for"], "It belongs to a reverse sweep">;
def FILTER : Hint<"ad.filter", "UnitAttr", ["scf.for"], "It need visit only the iterations that pass its tests">;
def SHORT : Hint<"ad.short", "UnitAttr", ["scf.for"], "It mostly has only the iterations that another loop leaves">;
def RARITY : Hint<"ad.rarity", "IntegerAttr", ["scf.for"], "It is likely to run once for this many iterations of the source loop">;
def INTERLEAVED : Hint<"ad.interleaved", "UnitAttr", ["scf.for"], "It has been interleaved">;
def FINITE : Hint<"ad.finite", "UnitAttr", ["ad.scale"], "It need not test for zero">;
def BOUNDED : Hint<"ad.bounded", "UnitAttr", ["ad.scale"],
                   "Its derivative is finite, and its factor is an operand of the primal">;
def GENTLE : Hint<"ad.gentle", "UnitAttr", ["ad.scale"], "Its factor is finite where the function is">;
def APPROXIMATE : Hint<"ad.approximate", "UnitAttr", [], "No decision depends on its last bits">;
def VECTOR : Hint<"ad.vector", "UnitAttr", [], "This function has a vector form">;
def WATCHED : Hint<"offload.watched", "UnitAttr", ["offload.launch"],
                   "Until its task has run, only the runtime writes a device's memory">;
def ALONE : Hint<"offload.alone", "UnitAttr", ["ad.gradient", "ad.tangent"],
                 "It is all that its kernel does, and Adlir's runtime launches that">;
def APART : Hint<"offload.apart", "IntegerAttr", ["ad.gradient", "ad.pullback"],
                 "Its launch has only this many axes, and what it writes overlaps no other argument">;
def UNSTAGED : Hint<"offload.unstaged", "UnitAttr", ["ad.gradient", "ad.pullback"],
                    "It reads global memory in place of shared, which pays only if it gathers">;
def ROW : Hint<"ad.row", "StringAttr", [], "It is the address of a row of this array on the tape">;
def ELEMENT : Hint<"ad.element", "TypeAttr", [], "The element type of that array">;

// What the source says, as `volatile` does in C. No stock pass drops one from an op that it keeps.
class Fact<string name, string type, list<string> on, string summary>
    : Mark<name, type, on, summary>;

def MUTED : Fact<"ad.muted", "UnitAttr", [],
                 "It runs inside `ad_no_diff`, so it drops derivatives without an error">;
def CROSSED : Fact<"ad.crossed", "UnitAttr", ["llvm.freeze"], "It chooses between an array and its adjoint, while `ad-commute` runs">;
def LEAST : Fact<"ad.least", "UnitAttr", ["llvm.freeze"], "It holds if it does in every lane, while `ad-linearize` runs">;
def SEARCH : Fact<"ad.search", "UnitAttr", [], "It holds where bisection has found no smooth root">;
def GUARD : Fact<"ad.guard", "UnitAttr", [],
                 "It belongs to an inner request's derivative, and chooses no path of the program">;
def BLOCK : Fact<"ad.block", "StringAttr", ["ad.scratch", "llvm.call"],
                 "It allocates a block of the program's, `primal`, or a shadow with this pattern of pointers">;
def INNER_TAPE : Fact<"ad.inner_tape", "UnitAttr", ["ad.scratch"], "It stands for a block of an inner request's tape">;
def FRESH : Fact<"ad.fresh", "UnitAttr", ["llvm.intr.memset"], "It clears such a shadow">;
def PASSING : Fact<"ad.passing", "UnitAttr", [],
                   "The object that it makes, uses or frees lives within one iteration of a loop">;
def RETYPES : Fact<"ad.retypes", "StringAttr", [],
                   "It writes a word of shadow that may hold adjoints of these floats at another time"> {
  let values = ["doubles", "others"];
}
def ON_DEVICE : Fact<"offload.on_device", "UnitAttr", ["ad.copy"], "Either side may be in a device's memory">;
def CONTENDED : Fact<"offload.contended", "UnitAttr", ["llvm.atomicrmw"],
                     "It adds an inner request's adjoint, perhaps to a thread's own memory">;
def RESTRICT : Fact<"ad.restrict", "DenseI32ArrayAttr", Functions,
                    "These parameters are `restrict`">;
def NO_DIFF : Fact<"ad.no_diff", "UnitAttr", Functions, "It has no derivative, on purpose">;
def OPAQUE : Fact<"ad.opaque", "StringAttr", Functions, "Why import has left its body out">;
def USES : Fact<"ad.uses", "StringAttr", Functions,
                "The variables that it, or a callback that it runs, may use, between spaces">;
def PRINTS : Fact<"ad.prints", "UnitAttr", Functions, "It only prints its arguments">;
def BODY : Fact<"ad.body", "FlatSymbolRefAttr", [], "This function computes it">;
def FORWARD : Fact<"ad.forward", "FlatSymbolRefAttr", [], "This function gives its tangents">;
def BACKWARD : Fact<"ad.backward", "FlatSymbolRefAttr", [], "This function gives its adjoints">;

// Of the whole module.
class Setting<string name, string type, string summary>
    : Mark<name, type, ["builtin.module"], summary>;

def VERSION : Setting<"ad.version", "IntegerAttr", "The version of the format; 1 without it">;
def ARCH : Setting<"offload.arch", "StringAttr", "It is device code for this architecture">;
def BUDGET : Setting<"ad.budget", "IntegerAttr", "`--ad-tape-budget`, in bytes">;
def REPORT : Setting<"ad.report", "UnitAttr", "`--ad-report`">;
def PROFILE : Setting<"ad.profile", "UnitAttr", "`--ad-profile`">;
def DISABLED : Setting<"ad.disabled", "StringAttr", "`--ad-disable`: pass names, with commas">;
def INNER : Setting<"ad.inner", "UnitAttr", "The passes are at work on the `inner` requests">;
def DEBUG : Setting<"ad.debug", "IntegerAttr", "How much debug info is wanted">;
def TIES : Setting<"ad.ties", "StringAttr", "`--ad-ties`; `warn` without it"> {
  let values = ["ignore", "warn", "trap", "all"];
}
def TRAP : Setting<"ad.trap", "UnitAttr", "`--ad-trap-nan`">;
def LISTING : Setting<"ad.listing", "StringAttr", "`--ad-listing`">;
def LISTING_GOES_ON : Setting<"ad.listing_goes_on", "UnitAttr", "The listing has an earlier part">;

// Of version 1. The summary is what takes its place as the module is read.
class Retired<string name, string type, list<string> on, string summary>
    : Mark<name, type, on, summary>;

def OLD_DOOMED : Retired<"ad.doomed", "UnitAttr", ["scf.if"], "`ad.abort_if`">;
def OLD_JOINT : Retired<"ad.joint", "UnitAttr", ["ad.call"], "`ad.fused`">;
def OLD_REPLAY : Retired<"ad.replay", "UnitAttr", ["ad.call"], "`ad.replayed`">;
def OLD_REWIND : Retired<"ad.rewind", "UnitAttr", ["ad.call", "func.call"], "`ad.tape_rewind`">;
def OLD_BORROWS : Retired<"ad.borrows", "UnitAttr", ["func.func"], "`ad.borrow`">;
def OLD_ARENA : Retired<"ad.arena", "UnitAttr", ["func.func"], "`ad.borrow` with an operand">;
def OLD_EARLY : Retired<"ad.early", "UnitAttr", ["ad.store"], "`early`">;
def OLD_SHARING : Retired<"ad.sharing", "StringAttr", [], "`sharing`"> {
  let values = ["team", "maker", "atomic", "uniform", "block", "grid", "apart"];
}

// A string attribute of an LLVM function. Import parses one that has a `form` into the attribute
// `becomes`: of the op that a call of the function stands for, or with a dot of the function.
class Note<string name_, string form_ = "", string becomes_ = name_> {
  string name = "adlir-" # name_;
  string form = form_;
  string becomes = becomes_;
}

def NOTE_OP : Note<"op">;             // The op that a call of this declaration stands for.
def NOTE_PLACE : Note<"place">;       // "file:line:column" of the request or the launch.
def NOTE_THUNK : Note<"thunk">;       // It holds one request or launch.
def NOTE_COPY : Note<"copy">;         // It is private to the code to differentiate.
def NOTE_APART : Note<"apart">;       // Import needs it to stay a function.
def NOTE_RULES : Note<"rules">;       // It has custom rules.
def NOTE_TEAM : Note<"team">;         // Each thread of a team runs it.
def NOTE_KERNEL : Note<"kernel">;     // It is an AD_KERNEL.
def NOTE_ENTRY : Note<"entry">;       // A launch runs it; "derived" if it is a derivative.
def NOTE_LAUNCHED : Note<"launched">; // The program does launch it.
def NOTE_UNUSED : Note<"unused">;     // The linked program never calls it or takes its address.
def NOTE_SLOT : Note<"slot">;         // Of a call: the class and the offset of its virtual function.

def NOTE_NO_DIFF : Note<"no-diff", "FLAG", "ad.no_diff">;
def NOTE_OPAQUE : Note<"opaque", "TEXT", "ad.opaque">;
def NOTE_USES : Note<"uses", "TEXT", "ad.uses">;
def NOTE_PRINTS : Note<"prints", "FLAG", "ad.prints">; // Only release 0.1.0 writes it.

def NOTE_ACTIVITY : Note<"activity", "LIST">;
def NOTE_NAMES : Note<"names", "LIST">;
def NOTE_LAYOUT : Note<"layout", "TEXT">;
def NOTE_NEEDS : Note<"needs", "TEXT">;
def NOTE_WIDTH : Note<"width", "MLIR">;
def NOTE_SPARSITY : Note<"sparsity", "FLAG">;
def NOTE_SPLIT : Note<"split", "FLAG">;
def NOTE_UNIFORM : Note<"uniform", "FLAG">;
def NOTE_ALONE : Note<"alone", "FLAG", "offload.alone">;
def NOTE_DERIVED : Note<"derived", "FLAG">;
def NOTE_EXISTING : Note<"existing", "FLAG">;
def NOTE_VARIABLE : Note<"variable", "TEXT", "name">;
def NOTE_DECLARED : Note<"declared", "PLACE">;
def NOTE_LENIENT : Note<"lenient", "FLAG">;
def NOTE_PASSED : Note<"passed", "FLAG">;
def NOTE_EVERYWHERE : Note<"everywhere", "FLAG">;
def NOTE_WRITES : Note<"writes", "MLIR">;
def NOTE_LAUNCH : Note<"launch", "TEXT", "kernel">;
