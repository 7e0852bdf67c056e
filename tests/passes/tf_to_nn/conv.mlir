// RUN: smelt compile %s --pipeline tf-to-nn --all-signatures -o -

// Six channels against a filter for three mean two groups, and the pads are read in the order of NCHW.
// CHECK-LABEL: func.func @grouped_channels_first
// CHECK-DAG: "nn.transpose"(%arg1) {permutation = [3, 0, 1, 2]}
// CHECK-DAG: "nn.transpose"(%arg0) {permutation = [0, 2, 3, 1]}
// CHECK: "nn.conv"{{.*}} {dilations = [1, 2], groups = 2{{.*}}, pads = [2, 1, 0, 3], strides = [2, 1]}{{.*}} -> tensor<?x5x9x4xf32>
// CHECK: "nn.transpose"{{.*}} -> tensor<?x4x5x9xf32>
func.func @grouped_channels_first(%x: tensor<?x6x9x8xf32>, %filter: tensor<3x2x3x4xf32>) -> tensor<*xf32> {
  %y = "tf.Conv2D"(%x, %filter) {data_format = "NCHW", strides = [1, 1, 2, 1], dilations = [1, 1, 1, 2], padding = "EXPLICIT", explicit_paddings = [0, 0, 0, 0, 2, 1, 0, 3]} : (tensor<?x6x9x8xf32>, tensor<3x2x3x4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: func.func @depthwise
// CHECK: "nn.conv"{{.*}} {groups = 3{{.*}}, padding = "same"} : (tensor<?x?x?x3xf32>, tensor<6x5x4x1xf32>, tensor<6xf32>) -> tensor<?x?x?x6xf32>
func.func @depthwise(%x: tensor<?x?x?x3xf32>, %filter: tensor<5x4x3x2xf32>) -> tensor<*xf32> {
  %y = "tf.DepthwiseConv2dNative"(%x, %filter) {strides = [1, 1, 1, 1], padding = "SAME"} : (tensor<?x?x?x3xf32>, tensor<5x4x3x2xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// The batch size in the list of sizes is not taken over.
// CHECK-LABEL: func.func @transposed
// CHECK: "nn.conv_transpose"{{.*}} : (tensor<?x5x4x6xf32>, tensor<7x3x2x6xf32>, tensor<7xf32>, tensor<2xi32>) -> tensor<?x9x8x7xf32>
func.func @transposed(%x: tensor<?x5x4x6xf32>, %filter: tensor<3x2x7x6xf32>) -> tensor<*xf32> {
  %sizes = "tf.Const"() {value = dense<[1, 9, 8, 7]> : tensor<4xi32>} : () -> tensor<4xi32>
  %y = "tf.Conv2DBackpropInput"(%sizes, %filter, %x) {strides = [1, 2, 2, 1], padding = "SAME"} : (tensor<4xi32>, tensor<3x2x7x6xf32>, tensor<?x5x4x6xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
