// RUN: smelt compile %s --all-signatures --pipeline 'fuse-padding' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @into_conv(
// CHECK: "nn.conv"(%arg0, %{{[^,]*}}, %{{[^,]*}}) {pads = [1, 2, 4, 1], strides = [2, 2]}
func.func @into_conv(%x: tensor<?x?x?x1xf32>) -> tensor<?x?x?x1xf32> {
  %w = "nn.constant"() {value = dense<[[[[-0.875], [0.875], [-0.625]], [[1.125], [-0.375], [1.375]], [[-0.125], [1.625], [0.125]]]]> : tensor<1x3x3x1xf32>} : () -> tensor<1x3x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 2], [3, 0], [0, 0]]> : tensor<4x2xi32>} : () -> tensor<4x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %zero) : (tensor<?x?x?x1xf32>, tensor<4x2xi32>, tensor<f32>) -> tensor<?x?x?x1xf32>
  %y = "nn.conv"(%p, %w, %bias) {pads = [0, 0, 1, 1], strides = [2, 2]}
      : (tensor<?x?x?x1xf32>, tensor<1x3x3x1xf32>, tensor<1xf32>) -> tensor<?x?x?x1xf32>
  return %y : tensor<?x?x?x1xf32>
}

// CHECK-LABEL: func.func @into_same_conv(
// CHECK: "nn.conv"(%arg0, %{{[^,]*}}, %{{[^,]*}}) {pads = [1, 2, 2, 1], strides = [2, 2]}
func.func @into_same_conv(%x: tensor<1x4x4x1xf32>) -> tensor<1x3x3x1xf32> {
  %w = "nn.constant"() {value = dense<[[[[-0.875], [0.875], [-0.625]], [[1.125], [-0.375], [1.375]], [[-0.125], [1.625], [0.125]]]]> : tensor<1x3x3x1xf32>} : () -> tensor<1x3x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [1, 0], [0, 0]]> : tensor<4x2xi32>} : () -> tensor<4x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %zero) : (tensor<1x4x4x1xf32>, tensor<4x2xi32>, tensor<f32>) -> tensor<1x6x5x1xf32>
  %y = "nn.conv"(%p, %w, %bias) {padding = "same", strides = [2, 2]}
      : (tensor<1x6x5x1xf32>, tensor<1x3x3x1xf32>, tensor<1xf32>) -> tensor<1x3x3x1xf32>
  return %y : tensor<1x3x3x1xf32>
}

// CHECK-LABEL: func.func @lowest_into_max_pool(
// CHECK: "nn.max_pool"(%arg0) {pads = [1, 1, 1, 1]
func.func @lowest_into_max_pool(%x: tensor<1x4x4x1xf32>) -> tensor<1x2x2x1xf32> {
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi32>} : () -> tensor<4x2xi32>
  %lowest = "nn.constant"() {value = dense<0xFF800000> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %lowest)
      : (tensor<1x4x4x1xf32>, tensor<4x2xi32>, tensor<f32>) -> tensor<1x6x6x1xf32>
  %y = "nn.max_pool"(%p) {strides = [2, 2], window = [3, 3]} : (tensor<1x6x6x1xf32>) -> tensor<1x2x2x1xf32>
  return %y : tensor<1x2x2x1xf32>
}

// CHECK-LABEL: func.func @zeros_after_relu(
// CHECK: %[[R:.*]] = "nn.relu"(%arg0)
// CHECK: "nn.max_pool"(%[[R]]) {pads = [1, 1, 1, 1]
func.func @zeros_after_relu(%x: tensor<1x5x5x1xf32>) -> tensor<1x3x3x1xf32> {
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi32>} : () -> tensor<4x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %r = "nn.relu"(%x) : (tensor<1x5x5x1xf32>) -> tensor<1x5x5x1xf32>
  %p = "nn.pad"(%r, %pads, %zero) : (tensor<1x5x5x1xf32>, tensor<4x2xi32>, tensor<f32>) -> tensor<1x7x7x1xf32>
  %y = "nn.max_pool"(%p) {strides = [2, 2], window = [3, 3]} : (tensor<1x7x7x1xf32>) -> tensor<1x3x3x1xf32>
  return %y : tensor<1x3x3x1xf32>
}
