// RUN: smelt compile %s --all-signatures --pipeline 'canonicalize,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @two_1d_layers(
// CHECK: %[[E:.*]] = "nn.expand_dims"(%arg0)
// CHECK: %[[C:.*]] = "nn.conv"(%[[E]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[A:.*]] = "nn.add"(%[[C]], %{{[^,]*}})
// CHECK: %[[G:.*]] = "nn.sigmoid"(%[[A]])
// CHECK: %[[H:.*]] = "nn.mul"(%[[A]], %[[G]])
// CHECK: %[[P:.*]] = "nn.pad"(%[[H]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[D:.*]] = "nn.conv"(%[[P]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[Y:.*]] = "nn.add"(%[[D]], %[[H]])
// CHECK: "nn.squeeze"(%[[Y]])
func.func @two_1d_layers(%x: tensor<?x6x2xf32>) -> tensor<?x5x2xf32> {
  %w = "nn.constant"() {value = dense<[[[[-1.125, 0.625], [-0.875, 0.875]]], [[[-0.625, 1.125], [-0.375, 1.375]]]]> : tensor<2x1x2x2xf32>} : () -> tensor<2x1x2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 0], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %e = "nn.expand_dims"(%x) {axes = [1]} : (tensor<?x6x2xf32>) -> tensor<?x1x6x2xf32>
  %c = "nn.conv"(%e, %w, %bias)
      : (tensor<?x1x6x2xf32>, tensor<2x1x2x2xf32>, tensor<2xf32>) -> tensor<?x1x5x2xf32>
  %s = "nn.squeeze"(%c) {axes = [1]} : (tensor<?x1x5x2xf32>) -> tensor<?x5x2xf32>
  %a = "nn.add"(%s, %bias) : (tensor<?x5x2xf32>, tensor<2xf32>) -> tensor<?x5x2xf32>
  %g = "nn.sigmoid"(%a) : (tensor<?x5x2xf32>) -> tensor<?x5x2xf32>
  %h = "nn.mul"(%a, %g) : (tensor<?x5x2xf32>, tensor<?x5x2xf32>) -> tensor<?x5x2xf32>
  %p = "nn.pad"(%h, %pads, %zero) : (tensor<?x5x2xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<?x6x2xf32>
  %f = "nn.expand_dims"(%p) {axes = [1]} : (tensor<?x6x2xf32>) -> tensor<?x1x6x2xf32>
  %d = "nn.conv"(%f, %w, %bias)
      : (tensor<?x1x6x2xf32>, tensor<2x1x2x2xf32>, tensor<2xf32>) -> tensor<?x1x5x2xf32>
  %t = "nn.squeeze"(%d) {axes = [1]} : (tensor<?x1x5x2xf32>) -> tensor<?x5x2xf32>
  %y = "nn.add"(%t, %h) : (tensor<?x5x2xf32>, tensor<?x5x2xf32>) -> tensor<?x5x2xf32>
  return %y : tensor<?x5x2xf32>
}

// CHECK-LABEL: func.func @bias_for_each_head(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[A:.*]] = "nn.add"(%[[D]], %{{[^,]*}}) : (tensor<?x6xf32>, tensor<6xf32>)
// CHECK: "nn.reshape"(%[[A]], %{{[^,]*}})
func.func @bias_for_each_head(%x: tensor<?x2xf32>) -> tensor<?x2x3xf32> {
  %w = "nn.constant"() {value = dense<[[-0.875, 0.875], [-0.625, 1.125], [-0.375, 1.375], [-0.125, 1.625], [0.125, -1.375], [0.375, -1.125]]> : tensor<6x2xf32>} : () -> tensor<6x2xf32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<6xf32>} : () -> tensor<6xf32>
  %sizes = "nn.constant"() {value = dense<[-1, 2, 3]> : tensor<3xi32>} : () -> tensor<3xi32>
  %bias = "nn.constant"() {value = dense<[[1.625, 0.125, -1.375], [0.375, -1.125, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %d = "nn.dense"(%x, %w, %zero) : (tensor<?x2xf32>, tensor<6x2xf32>, tensor<6xf32>) -> tensor<?x6xf32>
  %r = "nn.reshape"(%d, %sizes) : (tensor<?x6xf32>, tensor<3xi32>) -> tensor<?x2x3xf32>
  %y = "nn.add"(%r, %bias) : (tensor<?x2x3xf32>, tensor<2x3xf32>) -> tensor<?x2x3xf32>
  return %y : tensor<?x2x3xf32>
}

// CHECK-LABEL: func.func @constant_along_rows(
// CHECK: %[[A:.*]] = "nn.add"(%arg0, %{{[^,]*}}) : (tensor<?x3x1x3xf32>, tensor<1x3x1x1xf32>)
// CHECK: "nn.squeeze"(%[[A]])
func.func @constant_along_rows(%x: tensor<?x3x1x3xf32>) -> tensor<?x3x3xf32> {
  %c = "nn.constant"() {value = dense<[[1.375], [-0.125], [1.625]]> : tensor<3x1xf32>} : () -> tensor<3x1xf32>
  %s = "nn.squeeze"(%x) {axes = [2]} : (tensor<?x3x1x3xf32>) -> tensor<?x3x3xf32>
  %y = "nn.add"(%s, %c) : (tensor<?x3x3xf32>, tensor<3x1xf32>) -> tensor<?x3x3xf32>
  return %y : tensor<?x3x3xf32>
}

// CHECK-LABEL: func.func @concat_of_squeezes(
// CHECK: %[[C:.*]] = "nn.concat"(%arg0, %arg1) {axis = 2}
// CHECK: "nn.squeeze"(%[[C]])
func.func @concat_of_squeezes(%x: tensor<2x1x3xf32>, %z: tensor<2x1x4xf32>) -> tensor<2x7xf32> {
  %s = "nn.squeeze"(%x) {axes = [1]} : (tensor<2x1x3xf32>) -> tensor<2x3xf32>
  %t = "nn.squeeze"(%z) {axes = [1]} : (tensor<2x1x4xf32>) -> tensor<2x4xf32>
  %y = "nn.concat"(%s, %t) {axis = 1} : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
  return %y : tensor<2x7xf32>
}

// CHECK-LABEL: func.func @constant_along_a_split_axis(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[R:.*]] = "nn.reshape"(%[[D]], %{{[^,]*}})
// CHECK: "nn.add"(%[[R]], %{{[^,]*}})
func.func @constant_along_a_split_axis(%x: tensor<?x2xf32>) -> tensor<?x2x3xf32> {
  %w = "nn.constant"() {value = dense<[[-0.875, 0.875], [-0.625, 1.125], [-0.375, 1.375], [-0.125, 1.625], [0.125, -1.375], [0.375, -1.125]]> : tensor<6x2xf32>} : () -> tensor<6x2xf32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<6xf32>} : () -> tensor<6xf32>
  %sizes = "nn.constant"() {value = dense<[-1, 2, 3]> : tensor<3xi32>} : () -> tensor<3xi32>
  %bias = "nn.constant"() {value = dense<[1.125, -0.375, 1.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %d = "nn.dense"(%x, %w, %zero) : (tensor<?x2xf32>, tensor<6x2xf32>, tensor<6xf32>) -> tensor<?x6xf32>
  %r = "nn.reshape"(%d, %sizes) : (tensor<?x6xf32>, tensor<3xi32>) -> tensor<?x2x3xf32>
  %y = "nn.add"(%r, %bias) : (tensor<?x2x3xf32>, tensor<3xf32>) -> tensor<?x2x3xf32>
  return %y : tensor<?x2x3xf32>
}

// CHECK-LABEL: func.func @different_squeezes(
// CHECK: %[[S:.*]] = "nn.squeeze"(%arg0)
// CHECK: %[[T:.*]] = "nn.squeeze"(%arg1)
// CHECK: "nn.add"(%[[S]], %[[T]])
func.func @different_squeezes(%x: tensor<3x1x3xf32>, %z: tensor<3x3x1xf32>) -> tensor<3x3xf32> {
  %s = "nn.squeeze"(%x) {axes = [1]} : (tensor<3x1x3xf32>) -> tensor<3x3xf32>
  %t = "nn.squeeze"(%z) {axes = [2]} : (tensor<3x3x1xf32>) -> tensor<3x3xf32>
  %y = "nn.add"(%s, %t) : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @view_is_needed_anyway(
// CHECK: %[[S:.*]] = "nn.squeeze"(%arg0)
// CHECK: "nn.exp"(%[[S]])
func.func @view_is_needed_anyway(%x: tensor<2x1x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %s = "nn.squeeze"(%x) {axes = [1]} : (tensor<2x1x3xf32>) -> tensor<2x3xf32>
  %y = "nn.exp"(%s) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %s, %y : tensor<2x3xf32>, tensor<2x3xf32>
}
