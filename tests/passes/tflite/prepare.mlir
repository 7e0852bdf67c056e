// RUN: smelt compile %s --all-signatures --pipeline tfl-prepare -o -

// CHECK-LABEL: func.func @widens
// CHECK: "nn.cast"(%{{.*}}) {type = i32}
// CHECK: "nn.less"{{.*}}(tensor<3xi32>, tensor<3xi32>)
func.func @widens(%x: tensor<3xui8>, %y: tensor<3xui8>) -> tensor<3xi1> {
  %z = "nn.less"(%x, %y) : (tensor<3xui8>, tensor<3xui8>) -> tensor<3xi1>
  return %z : tensor<3xi1>
}

// CHECK-LABEL: func.func @merges_axes
// CHECK: "nn.less"{{.*}}(tensor<6x1x30xf32>, tensor<1x4x30xf32>)
func.func @merges_axes(%x: tensor<2x3x1x5x6xf32>, %y: tensor<4x5x6xf32>) -> tensor<2x3x4x5x6xi1> {
  %z = "nn.less"(%x, %y) : (tensor<2x3x1x5x6xf32>, tensor<4x5x6xf32>) -> tensor<2x3x4x5x6xi1>
  return %z : tensor<2x3x4x5x6xi1>
}

// CHECK-LABEL: func.func @divides_sizes_in_32_bits
// CHECK-NOT: f32>) -> tensor<1xf32>
// CHECK: "nn.div"{{.*}}(tensor<1xi32>, tensor<i32>)
func.func @divides_sizes_in_32_bits(%x: tensor<?xf32>) -> tensor<1xi64> {
  %two = "nn.constant"() {value = dense<2> : tensor<i64>} : () -> tensor<i64>
  %size = "nn.shape"(%x) {type = i64} : (tensor<?xf32>) -> tensor<1xi64>
  %half = "nn.div"(%size, %two) : (tensor<1xi64>, tensor<i64>) -> tensor<1xi64>
  return %half : tensor<1xi64>
}
