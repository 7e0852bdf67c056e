// RUN: smelt compile %s --all-signatures --pipeline 'fold-batch-norm,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// The channels get different factors, [2, 1], so scaling the wrong axis shows.
// CHECK-LABEL: func.func @into_conv(
// CHECK: 6.0, 2.0{{.*}}5.0, 7.0
// CHECK: dense<[-3.0, -1.0]>
// CHECK: "nn.conv"(%arg0, %{{[^,]*}}, %{{[^,]*}})
func.func @into_conv(%x: tensor<1x4x3x2xf32>) -> tensor<1x4x3x2xf32> {
  %w = "nn.constant"() {value = dense<[[[[3.0, 1.0]]], [[[5.0, 7.0]]]]> : tensor<2x1x1x2xf32>} : () -> tensor<2x1x1x2xf32>
  %scale = "nn.constant"() {value = dense<[4.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %three = "nn.constant"() {value = dense<3.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %c = "nn.conv"(%x, %w, %one)
      : (tensor<1x4x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>) -> tensor<1x4x3x2xf32>
  %y = "nn.batch_norm"(%c, %scale, %one, %three, %three) {axis = 3, epsilon = 1.0 : f32}
      : (tensor<1x4x3x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x4x3x2xf32>
  return %y : tensor<1x4x3x2xf32>
}

// CHECK-LABEL: func.func @another_axis(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[M:.*]] = "nn.mul"(%[[D]], %{{[^,]*}}) : (tensor<2x2xf32>, tensor<2x1xf32>)
// CHECK: "nn.add"(%[[M]], %{{[^,]*}})
func.func @another_axis(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %scale = "nn.constant"() {value = dense<[4.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %three = "nn.constant"() {value = dense<3.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %d = "nn.dense"(%x, %w, %three) : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  %y = "nn.batch_norm"(%d, %scale, %three, %three, %three) {axis = 0, epsilon = 1.0 : f32}
      : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: func.func @layer_is_used(
// CHECK: %[[D:.*]] = "nn.dense"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[M:.*]] = "nn.mul"(%[[D]], %{{[^,]*}})
// CHECK: "nn.add"(%[[M]], %{{[^,]*}})
func.func @layer_is_used(%x: tensor<3x2xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %w = "nn.constant"() {value = dense<[[1.375, -0.125], [1.625, 0.125]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %scale = "nn.constant"() {value = dense<[4.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %three = "nn.constant"() {value = dense<3.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %d = "nn.dense"(%x, %w, %three) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %y = "nn.batch_norm"(%d, %scale, %three, %three, %three) {axis = 1, epsilon = 1.0 : f32}
      : (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %d, %y : tensor<3x2xf32>, tensor<3x2xf32>
}

// Far from 0, the mean is taken away first, while that is still exact.
// CHECK-LABEL: func.func @large_mean(
// CHECK: %[[S:.*]] = "nn.sub"(%arg0, %{{[^,]*}})
// CHECK: %[[M:.*]] = "nn.mul"(%[[S]], %{{[^,]*}})
// CHECK: "nn.add"(%[[M]], %{{[^,]*}})
func.func @large_mean(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %mean = "nn.constant"() {value = dense<[1000.0, 1.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %y = "nn.batch_norm"(%x, %one, %one, %mean, %one) {axis = 1, epsilon = 3.0 : f32}
      : (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @computed_statistics(
// CHECK: "nn.batch_norm"(%arg0, %{{[^,]*}}, %{{[^,]*}}, %arg1, %{{[^,]*}})
func.func @computed_statistics(%x: tensor<3x2xf32>, %mean: tensor<2xf32>) -> tensor<3x2xf32> {
  %one = "nn.constant"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %y = "nn.batch_norm"(%x, %one, %one, %mean, %one) {axis = 1, epsilon = 1.0 : f32}
      : (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @zero_variance(
// CHECK: "nn.batch_norm"(%arg0, %{{[^,]*}}, %{{[^,]*}}, %{{[^,]*}}, %{{[^,]*}})
func.func @zero_variance(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %one = "nn.constant"() {value = dense<1.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<2xf32>} : () -> tensor<2xf32>
  %y = "nn.batch_norm"(%x, %one, %one, %one, %zero) {axis = 1, epsilon = 0.0 : f32}
      : (tensor<3x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
