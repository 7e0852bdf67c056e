// RUN: not smelt compile %s --target stablehlo -o -
// CHECK: cannot be converted to StableHLO
// CHECK: nn.store (1): StableHLO keeps no state
// CHECK: nn.non_zero (1): the sizes of its result depend on the data
"nn.global"() {sym_name = "last", value = dense<0.0> : tensor<4xf32>} : () -> ()
func.func @main(%x: tensor<4xf32>) -> tensor<?x1xi64> {
  "nn.store"(%x) {global = @last} : (tensor<4xf32>) -> ()
  %0 = "nn.non_zero"(%x) : (tensor<4xf32>) -> tensor<?x1xi64>
  return %0 : tensor<?x1xi64>
}
