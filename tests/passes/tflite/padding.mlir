// RUN: smelt compile %s --all-signatures --pipeline 'tfl-prepare,nn-to-tfl' -o -
// Pads of 1 with a stride of 2 are SAME at odd sizes only.

// CHECK-LABEL: func.func @odd
// CHECK-NOT: tfl.pad
// CHECK: "tfl.conv_2d"{{.*}}padding = "SAME"
func.func @odd(%x: tensor<1x5x7x1xf32>, %f: tensor<2x3x3x1xf32>, %b: tensor<2xf32>) -> tensor<1x3x4x2xf32> {
  %y = "nn.conv"(%x, %f, %b) {pads = [1, 1, 1, 1], strides = [2, 2]}
      : (tensor<1x5x7x1xf32>, tensor<2x3x3x1xf32>, tensor<2xf32>) -> tensor<1x3x4x2xf32>
  return %y : tensor<1x3x4x2xf32>
}

// CHECK-LABEL: func.func @unknown
// CHECK: %[[PADDED:.*]] = "tfl.pad"
// CHECK: "tfl.conv_2d"(%[[PADDED]],{{.*}}padding = "VALID"
func.func @unknown(%x: tensor<1x?x7x1xf32>, %f: tensor<2x3x3x1xf32>, %b: tensor<2xf32>) -> tensor<1x?x4x2xf32> {
  %y = "nn.conv"(%x, %f, %b) {pads = [1, 1, 1, 1], strides = [2, 2]}
      : (tensor<1x?x7x1xf32>, tensor<2x3x3x1xf32>, tensor<2xf32>) -> tensor<1x?x4x2xf32>
  return %y : tensor<1x?x4x2xf32>
}

// CHECK-LABEL: func.func @max_pool
// CHECK: %[[LOWEST:.*]] = "tfl.pseudo_const"() {value = dense<0xFF800000>
// CHECK: "tfl.padv2"({{.*}}, %[[LOWEST]])
// CHECK: "tfl.max_pool_2d"{{.*}}padding = "VALID"
func.func @max_pool(%x: tensor<1x4x4x1xf32>) -> tensor<1x2x2x1xf32> {
  %y = "nn.max_pool"(%x) {window = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2]}
      : (tensor<1x4x4x1xf32>) -> tensor<1x2x2x1xf32>
  return %y : tensor<1x2x2x1xf32>
}
