// What this version of Adlir does not know is refused as a pass reads the module.
// RUN: ad-opt %s -ad-upgrade -split-input-file -verify-diagnostics

// expected-error @+1 {{this function has the unknown note 'adlir-nodiff'}}
llvm.func @flag() attributes {passthrough = ["adlir-nodiff"]}

// -----

// expected-error @+1 {{this function has the unknown note 'adlir-colour'}}
llvm.func @pair() attributes {passthrough = [["adlir-colour", "red"]]}

// -----

llvm.func @known() attributes {passthrough = ["adlir-no-diff", ["colour", "red"]]}

// -----

// expected-error @+1 {{version 3 of the format, and this Adlir reads 2 and earlier}}
module attributes {ad.version = 3} {}

// -----

module attributes {ad.version = 2} {}
