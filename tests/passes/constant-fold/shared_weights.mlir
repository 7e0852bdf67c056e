// RUN: smelt compile %s --all-signatures --pipeline nn-optimize -o -

// Both signatures transpose and scale the weights alike, so they go on sharing them.
// CHECK: func.func @one_row
// CHECK: dense_resource<[[WEIGHTS:.*]]> : tensor<6x8xf32>
func.func @one_row(%x: tensor<1x8xf32>) -> tensor<1x6xf32> {
  %w = "nn.constant"() {value = dense_resource<weights> : tensor<8x6xf32>} : () -> tensor<8x6xf32>
  %k = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %m = "nn.matmul"(%x, %w) : (tensor<1x8xf32>, tensor<8x6xf32>) -> tensor<1x6xf32>
  %y = "nn.mul"(%m, %k) : (tensor<1x6xf32>, tensor<f32>) -> tensor<1x6xf32>
  return %y : tensor<1x6xf32>
}

// CHECK: func.func @two_rows
// CHECK: dense_resource<[[WEIGHTS]]> : tensor<6x8xf32>
func.func @two_rows(%x: tensor<2x8xf32>) -> tensor<2x6xf32> {
  %w = "nn.constant"() {value = dense_resource<weights> : tensor<8x6xf32>} : () -> tensor<8x6xf32>
  %k = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %m = "nn.matmul"(%x, %w) : (tensor<2x8xf32>, tensor<8x6xf32>) -> tensor<2x6xf32>
  %y = "nn.mul"(%m, %k) : (tensor<2x6xf32>, tensor<f32>) -> tensor<2x6xf32>
  return %y : tensor<2x6xf32>
}
