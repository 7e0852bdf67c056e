// RUN: smelt compile %s --pipeline symbol-dce -o - | FileCheck %s --implicit-check-not=dead

// CHECK: sym_name = "live_variable"
"nn.global"() {sym_name = "live_variable", value = dense<1.0> : tensor<f32>} : () -> ()
"nn.global"() {sym_name = "dead_variable", value = dense<2.0> : tensor<f32>} : () -> ()

// CHECK: func.func @main
func.func @main() -> tensor<f32> {
  %y = "nn.call"() {callee = @live} : () -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK: func.func private @live
func.func private @live() -> tensor<f32> {
  %y = "nn.load"() {global = @live_variable} : () -> tensor<f32>
  return %y : tensor<f32>
}

// It names itself, which keeps nothing alive.
func.func private @dead() -> tensor<f32> {
  %x = "nn.load"() {global = @dead_variable} : () -> tensor<f32>
  %y = "nn.call"() {callee = @dead} : () -> tensor<f32>
  return %y : tensor<f32>
}
