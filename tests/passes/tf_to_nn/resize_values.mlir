// RUN: smelt compile %s --pipeline tfl-prepare,constant-fold --all-signatures -o -
// The forms of nn.resize that no TensorFlow op gives.

// One result cell lies at 0, and not in the middle.
// CHECK-LABEL: func.func @pytorch_half_pixel
// CHECK: dense<{{\[?}}1.0{{\]?}}> : tensor<1xf32>
func.func @pytorch_half_pixel() -> tensor<1xf32> {
  %x = "nn.constant"() {value = dense<[1.0, 2.0, 4.0]> : tensor<3xf32>} : () -> tensor<3xf32>
  %sizes = "nn.constant"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = "nn.resize"(%x, %sizes) {axes = [0], coordinates = "pytorch_half_pixel"} : (tensor<3xf32>, tensor<1xi32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

// The scale puts the cells at 0.5 and 2.5, and the symmetric form shifts them by half of the uncovered cell.
// CHECK-LABEL: func.func @given_scale
// CHECK-DAG: dense<[1.5, 6.0]>
// CHECK-DAG: dense<[2.0, 8.0]>
func.func @given_scale() -> (tensor<2xf32>, tensor<2xf32>) {
  %x = "nn.constant"() {value = dense<[1.0, 2.0, 4.0, 8.0, 16.0]> : tensor<5xf32>} : () -> tensor<5xf32>
  %sizes = "nn.constant"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %scales = "nn.constant"() {value = dense<0.5> : tensor<1xf32>} : () -> tensor<1xf32>
  %y = "nn.resize"(%x, %sizes, %scales) {axes = [0]} : (tensor<5xf32>, tensor<1xi32>, tensor<1xf32>) -> tensor<2xf32>
  %z = "nn.resize"(%x, %sizes, %scales) {axes = [0], coordinates = "half_pixel_symmetric"} : (tensor<5xf32>, tensor<1xi32>, tensor<1xf32>) -> tensor<2xf32>
  return %y, %z : tensor<2xf32>, tensor<2xf32>
}

// The positions are 0, 0.5, 1 and 1.5.
// CHECK-LABEL: func.func @rounding
// CHECK-DAG: dense<[7, 7, 9, 9]>
// CHECK-DAG: dense<[7, 9, 9, 9]>
func.func @rounding() -> (tensor<4xi32>, tensor<4xi32>) {
  %x = "nn.constant"() {value = dense<[7, 9]> : tensor<2xi32>} : () -> tensor<2xi32>
  %sizes = "nn.constant"() {value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = "nn.resize"(%x, %sizes) {axes = [0], mode = "nearest", coordinates = "asymmetric", rounding = "half_down"} : (tensor<2xi32>, tensor<1xi32>) -> tensor<4xi32>
  %z = "nn.resize"(%x, %sizes) {axes = [0], mode = "nearest", coordinates = "asymmetric", rounding = "ceil"} : (tensor<2xi32>, tensor<1xi32>) -> tensor<4xi32>
  return %y, %z : tensor<4xi32>, tensor<4xi32>
}
