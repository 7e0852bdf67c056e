// RUN: smelt compile %s --pipeline nn-optimize -o -

// Nothing is proved of a constant whose data a dump left out, and that is no error.
// CHECK: "nn.dense"
// CHECK: "nn.mul"
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x64xf32> {
  %w = "nn.constant"() {value = dense_resource<weights> : tensor<2x64xf32>} : () -> tensor<2x64xf32>
  %k = "nn.constant"() {value = dense_resource<factors> : tensor<64xf32>} : () -> tensor<64xf32>
  %m = "nn.matmul"(%x, %w) : (tensor<1x2xf32>, tensor<2x64xf32>) -> tensor<1x64xf32>
  %y = "nn.mul"(%m, %k) : (tensor<1x64xf32>, tensor<64xf32>) -> tensor<1x64xf32>
  return %y : tensor<1x64xf32>
}
