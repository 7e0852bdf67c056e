// RUN: smelt compile %s --all-signatures --pipeline 'canonicalize,recognize-composites,canonicalize,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @rows_then_columns(
// CHECK: dense<[4, 9]>
// CHECK: "nn.resize"(%arg0, %{{[^,]*}}) {axes = [1, 2], mode = "nearest", rounding = "half_up"}
func.func @rows_then_columns(%x: tensor<?x2x3x2xf32>) -> tensor<?x4x9x2xf32> {
  %twice = "nn.constant"() {value = dense<[1, 1, 2, 1, 1]> : tensor<5xi32>} : () -> tensor<5xi32>
  %thrice = "nn.constant"() {value = dense<[1, 1, 1, 3, 1]> : tensor<5xi32>} : () -> tensor<5xi32>
  %tall = "nn.constant"() {value = dense<[-1, 4, 3, 2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %wide = "nn.constant"() {value = dense<[-1, 4, 9, 2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %e = "nn.expand_dims"(%x) {axes = [2]} : (tensor<?x2x3x2xf32>) -> tensor<?x2x1x3x2xf32>
  %t = "nn.tile"(%e, %twice) : (tensor<?x2x1x3x2xf32>, tensor<5xi32>) -> tensor<?x2x2x3x2xf32>
  %r = "nn.reshape"(%t, %tall) : (tensor<?x2x2x3x2xf32>, tensor<4xi32>) -> tensor<?x4x3x2xf32>
  %f = "nn.expand_dims"(%r) {axes = [3]} : (tensor<?x4x3x2xf32>) -> tensor<?x4x3x1x2xf32>
  %u = "nn.tile"(%f, %thrice) : (tensor<?x4x3x1x2xf32>, tensor<5xi32>) -> tensor<?x4x3x3x2xf32>
  %y = "nn.reshape"(%u, %wide) : (tensor<?x4x3x3x2xf32>, tensor<4xi32>) -> tensor<?x4x9x2xf32>
  return %y : tensor<?x4x9x2xf32>
}

// CHECK-LABEL: func.func @both_by_broadcast(
// CHECK: "nn.resize"(%arg0, %{{[^,]*}}) {axes = [1, 2]
func.func @both_by_broadcast(%x: tensor<1x2x3x2xf32>) -> tensor<1x4x6x2xf32> {
  %sizes = "nn.constant"() {value = dense<[1, 2, 2, 3, 2, 2]> : tensor<6xi32>} : () -> tensor<6xi32>
  %large = "nn.constant"() {value = dense<[1, 4, 6, 2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %e = "nn.expand_dims"(%x) {axes = [2, 4]} : (tensor<1x2x3x2xf32>) -> tensor<1x2x1x3x1x2xf32>
  %t = "nn.broadcast"(%e, %sizes) : (tensor<1x2x1x3x1x2xf32>, tensor<6xi32>) -> tensor<1x2x2x3x2x2xf32>
  %y = "nn.reshape"(%t, %large) : (tensor<1x2x2x3x2x2xf32>, tensor<4xi32>) -> tensor<1x4x6x2xf32>
  return %y : tensor<1x4x6x2xf32>
}

// CHECK-LABEL: func.func @repeats_the_whole_image(
// CHECK: %[[E:.*]] = "nn.expand_dims"(%arg0)
// CHECK: %[[T:.*]] = "nn.tile"(%[[E]], %{{[^,]*}})
// CHECK: "nn.reshape"(%[[T]], %{{[^,]*}})
func.func @repeats_the_whole_image(%x: tensor<1x2x3x2xf32>) -> tensor<1x4x3x2xf32> {
  %twice = "nn.constant"() {value = dense<[1, 2, 1, 1, 1]> : tensor<5xi32>} : () -> tensor<5xi32>
  %tall = "nn.constant"() {value = dense<[1, 4, 3, 2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %e = "nn.expand_dims"(%x) {axes = [1]} : (tensor<1x2x3x2xf32>) -> tensor<1x1x2x3x2xf32>
  %t = "nn.tile"(%e, %twice) : (tensor<1x1x2x3x2xf32>, tensor<5xi32>) -> tensor<1x2x2x3x2xf32>
  %y = "nn.reshape"(%t, %tall) : (tensor<1x2x2x3x2xf32>, tensor<4xi32>) -> tensor<1x4x3x2xf32>
  return %y : tensor<1x4x3x2xf32>
}

// CHECK-LABEL: func.func @repeats_channels(
// CHECK: %[[E:.*]] = "nn.expand_dims"(%arg0)
// CHECK: %[[T:.*]] = "nn.tile"(%[[E]], %{{[^,]*}})
// CHECK: "nn.reshape"(%[[T]], %{{[^,]*}})
func.func @repeats_channels(%x: tensor<1x2x3x2xf32>) -> tensor<1x2x3x4xf32> {
  %twice = "nn.constant"() {value = dense<[1, 1, 1, 1, 2]> : tensor<5xi32>} : () -> tensor<5xi32>
  %deep = "nn.constant"() {value = dense<[1, 2, 3, 4]> : tensor<4xi32>} : () -> tensor<4xi32>
  %e = "nn.expand_dims"(%x) {axes = [4]} : (tensor<1x2x3x2xf32>) -> tensor<1x2x3x2x1xf32>
  %t = "nn.tile"(%e, %twice) : (tensor<1x2x3x2x1xf32>, tensor<5xi32>) -> tensor<1x2x3x2x2xf32>
  %y = "nn.reshape"(%t, %deep) : (tensor<1x2x3x2x2xf32>, tensor<4xi32>) -> tensor<1x2x3x4xf32>
  return %y : tensor<1x2x3x4xf32>
}
