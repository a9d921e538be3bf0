// A small dialect, which ad-opt loads with --irdl-file.
irdl.dialect @toy {
  irdl.operation @power {
    %float = irdl.any
    %count = irdl.any
    irdl.operands(x: %float)
    irdl.results(y: %float)
    irdl.attributes {"n" = %count}
  }
  irdl.operation @shift {
    %tensor = irdl.any
    irdl.operands(x: %tensor)
    irdl.results(y: %tensor)
  }
}
