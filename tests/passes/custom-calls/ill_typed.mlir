// RUN: not smelt compile %s --target stablehlo -o -
// CHECK: 'nn.custom_call' does not have the type of its decomposition, @g
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "nn.custom_call"(%x) {target = "k", decomposition = @g} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func private @g(%x: tensor<5xi32>) -> tensor<5xi32> { return %x : tensor<5xi32> }
