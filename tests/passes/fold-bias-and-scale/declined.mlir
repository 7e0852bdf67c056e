// RUN: smelt compile %s --all-signatures --pipeline 'fold-bias-and-scale' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @along_rows(
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: %[[D:.*]] = "nn.dense"(%[[M]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.add"(%[[D]], %{{[^,]*}})
func.func @along_rows(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %k = "nn.constant"() {value = dense<[[1.125], [-0.375]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %m = "nn.mul"(%x, %k) : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  %d = "nn.dense"(%m, %w, %bias) : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  %y = "nn.add"(%d, %k) : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @grows_the_channels(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.mul"(%[[D]], %{{[^,]*}})
func.func @grows_the_channels(%x: tensor<3x2xf32>) -> tensor<3x4xf32> {
  %w = "nn.constant"() {value = dense<[[1.125, -0.375]]> : tensor<1x2xf32>} : () -> tensor<1x2xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %k = "nn.constant"() {value = dense<[1.375, -0.125, 1.625, 0.125]> : tensor<4xf32>} : () -> tensor<4xf32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<1x2xf32>, tensor<1xf32>) -> tensor<3x1xf32>
  %y = "nn.mul"(%d, %k) : (tensor<3x1xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: func.func @adds_an_axis(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.mul"(%[[D]], %{{[^,]*}})
func.func @adds_an_axis(%x: tensor<3x2xf32>) -> tensor<1x3x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %k = "nn.constant"() {value = dense<[[[1.375, -0.125]]]> : tensor<1x1x2xf32>} : () -> tensor<1x1x2xf32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %y = "nn.mul"(%d, %k) : (tensor<3x2xf32>, tensor<1x1x2xf32>) -> tensor<1x3x2xf32>
  return %y : tensor<1x3x2xf32>
}

// CHECK-LABEL: func.func @layer_is_used(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.add"(%[[D]], %{{[^,]*}})
func.func @layer_is_used(%x: tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %y = "nn.add"(%d, %bias) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %d, %y : tensor<3x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: func.func @activation_between(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[R:.*]] = "nn.relu"(%[[D]])
// CHECK: "nn.add"(%[[R]], %{{[^,]*}})
func.func @activation_between(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %r = "nn.relu"(%d) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %y = "nn.add"(%r, %bias) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @layer_is_the_divisor(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.div"(%{{[^,]*}}, %[[D]])
func.func @layer_is_the_divisor(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %y = "nn.div"(%bias, %d) : (tensor<2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @divides_by_zero(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.div"(%[[D]], %{{[^,]*}})
func.func @divides_by_zero(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %k = "nn.constant"() {value = dense<[1.0, 0.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %y = "nn.div"(%d, %k) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @rounding_trick(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[A:.*]] = "nn.add"(%[[D]], %{{[^,]*}})
// CHECK: "nn.sub"(%[[A]], %{{[^,]*}})
func.func @rounding_trick(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %c = "nn.constant"() {value = dense<12582912.0> : tensor<f32>} : () -> tensor<f32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %a = "nn.add"(%d, %c) : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  %y = "nn.sub"(%a, %c) : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @computed_weights(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %arg1, %{{[^,]*}})
// CHECK: "nn.mul"(%[[D]], %{{[^,]*}})
func.func @computed_weights(%x: tensor<3x2xf32>, %w: tensor<2x2xf32>) -> tensor<3x2xf32> {
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %y = "nn.mul"(%d, %bias) : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @shift_before_padding(
// CHECK: %[[A:.*]] = "nn.add"(%arg0, %{{[^,]*}})
// CHECK: "nn.conv"(%[[A]], %{{[^,]*}}, %{{[^,]*}})
func.func @shift_before_padding(%x: tensor<1x3x4x1xf32>) -> tensor<1x3x4x1xf32> {
  %w = "nn.constant"() {value = dense<[[[[-0.875], [0.875], [-0.625]], [[1.125], [-0.375], [1.375]], [[-0.125], [1.625], [0.125]]]]> : tensor<1x3x3x1xf32>} : () -> tensor<1x3x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %a = "nn.add"(%x, %bias) : (tensor<1x3x4x1xf32>, tensor<1xf32>) -> tensor<1x3x4x1xf32>
  %y = "nn.conv"(%a, %w, %bias) {padding = "same"}
      : (tensor<1x3x4x1xf32>, tensor<1x3x3x1xf32>, tensor<1xf32>) -> tensor<1x3x4x1xf32>
  return %y : tensor<1x3x4x1xf32>
}

// Standardising a latitude: the subtraction is exact only where it stands.
// CHECK-LABEL: func.func @large_offset(
// CHECK: %[[S:.*]] = "nn.sub"(%arg0, %{{[^,]*}})
// CHECK: %[[M:.*]] = "nn.mul"(%[[S]], %{{[^,]*}})
// CHECK: "nn.dense"(%[[M]], %{{[^,]*}}, %{{[^,]*}})
func.func @large_offset(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %mean = "nn.constant"() {value = dense<37.77> : tensor<f32>} : () -> tensor<f32>
  %k = "nn.constant"() {value = dense<1000.0> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.sub"(%x, %mean) : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  %m = "nn.mul"(%s, %k) : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  %y = "nn.dense"(%m, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
