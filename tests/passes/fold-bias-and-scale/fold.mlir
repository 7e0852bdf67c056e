// RUN: smelt compile %s --all-signatures --pipeline 'fold-bias-and-scale,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @after_dense(
// CHECK: dense<{{\[}}[2.0, 4.0], [30.0, 40.0]]>
// CHECK: dense<[1.0, 19.0]>
// CHECK: "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
func.func @after_dense(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %k = "nn.constant"() {value = dense<[[2.0, 10.0]]> : tensor<1x2xf32>} : () -> tensor<1x2xf32>
  %c = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<?x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %m = "nn.mul"(%k, %d) : (tensor<1x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = "nn.sub"(%m, %c) : (tensor<?x2xf32>, tensor<f32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @before_dense(
// CHECK: dense<[6.0, 13.0]>
// CHECK: dense<{{\[}}[2.0, 20.0], [6.0, 40.0]]>
// CHECK: "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
func.func @before_dense(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %k = "nn.constant"() {value = dense<[2.0, 10.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %c = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %m = "nn.mul"(%x, %k) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %a = "nn.add"(%m, %c) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %y = "nn.dense"(%a, %w, %bias) : (tensor<?x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @scaled_gate_before_dense(
// CHECK: dense<{{\[}}[0.5, 1.0], [1.5, 2.0]]>
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %arg1)
// CHECK: "nn.dense"(%[[M]], %{{[^,]*}}, %{{[^,]*}})
func.func @scaled_gate_before_dense(%x: tensor<3x2xf32>, %gate: tensor<1x2xf32>) -> tensor<3x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %k = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %g = "nn.div"(%gate, %k) : (tensor<1x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %m = "nn.mul"(%x, %g) : (tensor<3x2xf32>, tensor<1x2xf32>) -> tensor<3x2xf32>
  %y = "nn.dense"(%m, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @around_grouped_conv(
// CHECK: "nn.conv"(%arg0, %{{[^,]*}}, %{{[^,]*}}) {groups = 2
func.func @around_grouped_conv(%x: tensor<1x3x4x4xf32>) -> tensor<1x3x3x6xf32> {
  %w = "nn.constant"() {value = dense<[[[[-0.125, 1.625], [0.125, -1.375]]], [[[0.375, -1.125], [0.625, -0.875]]], [[[0.875, -0.625], [1.125, -0.375]]], [[[1.375, -0.125], [1.625, 0.125]]], [[[-1.375, 0.375], [-1.125, 0.625]]], [[[-0.875, 0.875], [-0.625, 1.125]]]]> : tensor<6x1x2x2xf32>} : () -> tensor<6x1x2x2xf32>
  %bias = "nn.constant"() {value = dense<[-1.375, 0.375, -1.125, 0.625, -0.875, 0.875]> : tensor<6xf32>} : () -> tensor<6xf32>
  %k = "nn.constant"() {value = dense<[1.375, -0.125, 1.625, 0.125]> : tensor<4xf32>} : () -> tensor<4xf32>
  %c = "nn.constant"() {value = dense<[-1.375, 0.375, -1.125, 0.625, -0.875, 0.875]> : tensor<6xf32>} : () -> tensor<6xf32>
  %s = "nn.sub"(%x, %k) : (tensor<1x3x4x4xf32>, tensor<4xf32>) -> tensor<1x3x4x4xf32>
  %m = "nn.div"(%s, %k) : (tensor<1x3x4x4xf32>, tensor<4xf32>) -> tensor<1x3x4x4xf32>
  %v = "nn.conv"(%m, %w, %bias) {groups = 2}
      : (tensor<1x3x4x4xf32>, tensor<6x1x2x2xf32>, tensor<6xf32>) -> tensor<1x3x3x6xf32>
  %y = "nn.div"(%v, %c) : (tensor<1x3x3x6xf32>, tensor<6xf32>) -> tensor<1x3x3x6xf32>
  return %y : tensor<1x3x3x6xf32>
}

// CHECK-LABEL: func.func @around_conv_transpose(
// CHECK: "nn.conv_transpose"(%arg0, %{{[^,]*}}, %{{[^,]*}}, %{{[^,]*}})
func.func @around_conv_transpose(%x: tensor<1x2x3x2xf32>) -> tensor<1x4x6x3xf32> {
  %w = "nn.constant"() {value = dense<[[[[-0.625, 1.125], [-0.375, 1.375]], [[-0.125, 1.625], [0.125, -1.375]]], [[[0.375, -1.125], [0.625, -0.875]], [[0.875, -0.625], [1.125, -0.375]]], [[[1.375, -0.125], [1.625, 0.125]], [[-1.375, 0.375], [-1.125, 0.625]]]]> : tensor<3x2x2x2xf32>} : () -> tensor<3x2x2x2xf32>
  %bias = "nn.constant"() {value = dense<[1.125, -0.375, 1.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %k = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %sizes = "nn.constant"() {value = dense<[4, 6]> : tensor<2xi32>} : () -> tensor<2xi32>
  %m = "nn.mul"(%x, %k) : (tensor<1x2x3x2xf32>, tensor<2xf32>) -> tensor<1x2x3x2xf32>
  %v = "nn.conv_transpose"(%m, %w, %bias, %sizes) {strides = [2, 2]}
      : (tensor<1x2x3x2xf32>, tensor<3x2x2x2xf32>, tensor<3xf32>, tensor<2xi32>) -> tensor<1x4x6x3xf32>
  %y = "nn.mul"(%v, %bias) : (tensor<1x4x6x3xf32>, tensor<3xf32>) -> tensor<1x4x6x3xf32>
  return %y : tensor<1x4x6x3xf32>
}

// CHECK-LABEL: func.func @shared_weights(
// CHECK: dense<{{\[}}[1.0, 2.0], [3.0, 4.0]]>
// CHECK: dense<{{\[}}[2.0, 4.0], [6.0, 8.0]]>
// CHECK: "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
func.func @shared_weights(%x: tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %w = "nn.constant"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %k = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %d = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %y = "nn.mul"(%d, %k) : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  %z = "nn.dense"(%x, %w, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y, %z : tensor<3x2xf32>, tensor<3x2xf32>
}
