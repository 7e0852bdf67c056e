// RUN: smelt compile %s --io-layout nhwc --check-each -o -
// CHECK: remark: 'channels_last' has no channels-first image

// CHECK-LABEL: func.func @channels_first(%arg0: tensor<?x4x6x3xf32>) -> (tensor<?x3x5x3xf32>, tensor<?x3x5x3xf32>)
// CHECK-NEXT: "nn.tanh"
// CHECK-NEXT: %[[Y:.*]] = "nn.max_pool"
// CHECK-NEXT: return %[[Y]], %[[Y]]
func.func @channels_first(%x: tensor<?x3x4x6xf32>) -> (tensor<?x3x3x5xf32>, tensor<?x3x5x3xf32>) {
  %h = "nn.tanh"(%x) : (tensor<?x3x4x6xf32>) -> tensor<?x3x4x6xf32>
  %t = "nn.transpose"(%h) {permutation = [0, 2, 3, 1]} : (tensor<?x3x4x6xf32>) -> tensor<?x4x6x3xf32>
  %p = "nn.max_pool"(%t) {window = [2, 2]} : (tensor<?x4x6x3xf32>) -> tensor<?x3x5x3xf32>
  %y = "nn.transpose"(%p) {permutation = [0, 3, 1, 2]} : (tensor<?x3x5x3xf32>) -> tensor<?x3x3x5xf32>
  return %y, %p : tensor<?x3x3x5xf32>, tensor<?x3x5x3xf32>
}

// CHECK-LABEL: func.func @channels_last(%arg0: tensor<1x3x4x6xf32>) -> tensor<1x2x3x6xf32>
func.func @channels_last(%x: tensor<1x3x4x6xf32>) -> tensor<1x2x3x6xf32> {
  %y = "nn.max_pool"(%x) {window = [2, 2]} : (tensor<1x3x4x6xf32>) -> tensor<1x2x3x6xf32>
  return %y : tensor<1x2x3x6xf32>
}
