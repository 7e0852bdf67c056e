// RUN: not smelt compile %s -o -
// CHECK: two_modules.mlir:5:1: error: a second module starts here
module {}
// -----
module {}
