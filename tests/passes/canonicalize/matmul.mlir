// RUN: smelt compile %s --all-signatures --pipeline 'canonicalize,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @transposes_into_flags(
// CHECK: "nn.matmul"(%arg0, %arg1) {transpose_a = true}
func.func @transposes_into_flags(%a: tensor<2x4x3xf32>, %b: tensor<2x4x5xf32>) -> tensor<2x3x5xf32> {
  %p = "nn.transpose"(%a) {permutation = [0, 2, 1]} : (tensor<2x4x3xf32>) -> tensor<2x3x4xf32>
  %q = "nn.transpose"(%b) {permutation = [0, 2, 1]} : (tensor<2x4x5xf32>) -> tensor<2x5x4xf32>
  %y = "nn.matmul"(%p, %q) {transpose_b = true} : (tensor<2x3x4xf32>, tensor<2x5x4xf32>) -> tensor<2x3x5xf32>
  return %y : tensor<2x3x5xf32>
}

// CHECK-LABEL: func.func @transpose_moves_the_batch(
// CHECK: %[[P:.*]] = "nn.transpose"(%arg0)
// CHECK: "nn.matmul"(%[[P]], %arg1)
func.func @transpose_moves_the_batch(%a: tensor<3x2x4xf32>, %b: tensor<2x4x5xf32>) -> tensor<2x3x5xf32> {
  %p = "nn.transpose"(%a) {permutation = [1, 0, 2]} : (tensor<3x2x4xf32>) -> tensor<2x3x4xf32>
  %y = "nn.matmul"(%p, %b) : (tensor<2x3x4xf32>, tensor<2x4x5xf32>) -> tensor<2x3x5xf32>
  return %y : tensor<2x3x5xf32>
}

// CHECK-LABEL: func.func @constant_weights(
// CHECK: dense<{{\[}}[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]>
// CHECK: "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
func.func @constant_weights(%x: tensor<?x2xf32>) -> tensor<?x3xf32> {
  %w = "nn.constant"() {value = dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %y = "nn.matmul"(%x, %w) : (tensor<?x2xf32>, tensor<2x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @weights_for_each_batch(
// CHECK: "nn.matmul"(%arg0, %{{[^,]*}})
func.func @weights_for_each_batch(%x: tensor<2x1x2xf32>) -> tensor<2x1x3xf32> {
  %w = "nn.constant"() {value = dense<[[[-1.125, 0.625, -0.875], [0.875, -0.625, 1.125]], [[-0.375, 1.375, -0.125], [1.625, 0.125, -1.375]]]> : tensor<2x2x3xf32>} : () -> tensor<2x2x3xf32>
  %y = "nn.matmul"(%x, %w) : (tensor<2x1x2xf32>, tensor<2x2x3xf32>) -> tensor<2x1x3xf32>
  return %y : tensor<2x1x3xf32>
}

// CHECK-LABEL: func.func @rows_regrouped(
// CHECK: "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}}) {{.*}}-> tensor<?x5x3xf32>
func.func @rows_regrouped(%x: tensor<?x5x2xf32>) -> tensor<?x5x3xf32> {
  %w = "nn.constant"() {value = dense<[[1.625, 0.125, -1.375], [0.375, -1.125, 0.625]]> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %flat = "nn.constant"() {value = dense<[-1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %back = "nn.constant"() {value = dense<[-1, 5, 3]> : tensor<3xi32>} : () -> tensor<3xi32>
  %r = "nn.reshape"(%x, %flat) : (tensor<?x5x2xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  %m = "nn.matmul"(%r, %w) : (tensor<?x2xf32>, tensor<2x3xf32>) -> tensor<?x3xf32>
  %y = "nn.reshape"(%m, %back) : (tensor<?x3xf32>, tensor<3xi32>) -> tensor<?x5x3xf32>
  return %y : tensor<?x5x3xf32>
}

// CHECK-LABEL: func.func @rows_changed(
// CHECK: %[[R:.*]] = "nn.reshape"(%arg0, %{{[^,]*}})
// CHECK: %[[M:.*]] = "nn.dense"(%[[R]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.reshape"(%[[M]], %{{[^,]*}})
func.func @rows_changed(%x: tensor<?x4xf32>) -> tensor<?x6xf32> {
  %w = "nn.constant"() {value = dense<[[1.625, 0.125], [-1.375, 0.375], [-1.125, 0.625]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %bias = "nn.constant"() {value = dense<[1.125, -0.375, 1.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %flat = "nn.constant"() {value = dense<[-1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %back = "nn.constant"() {value = dense<[-1, 6]> : tensor<2xi32>} : () -> tensor<2xi32>
  %r = "nn.reshape"(%x, %flat) : (tensor<?x4xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  %m = "nn.dense"(%r, %w, %bias) : (tensor<?x2xf32>, tensor<3x2xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %y = "nn.reshape"(%m, %back) : (tensor<?x3xf32>, tensor<2xi32>) -> tensor<?x6xf32>
  return %y : tensor<?x6xf32>
}
