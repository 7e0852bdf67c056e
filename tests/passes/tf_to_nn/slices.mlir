// RUN: smelt compile %s --pipeline tf-to-nn,constant-fold --all-signatures -o -

// x[None, ..., -1, ::-2]
// CHECK-LABEL: func.func @every_mask
// CHECK: dense<{{\[\[\[}}5, 3], [11, 9]]]> : tensor<1x2x2xi32>
func.func @every_mask() -> tensor<*xi32> {
  %x = "tf.Const"() {value = dense<[[[0, 1, 2], [3, 4, 5]], [[6, 7, 8], [9, 10, 11]]]> : tensor<2x2x3xi32>} : () -> tensor<2x2x3xi32>
  %begin = "tf.Const"() {value = dense<[0, 0, -1, 0]> : tensor<4xi32>} : () -> tensor<4xi32>
  %end = "tf.Const"() {value = dense<0> : tensor<4xi32>} : () -> tensor<4xi32>
  %strides = "tf.Const"() {value = dense<[1, 1, 1, -2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %y = "tf.StridedSlice"(%x, %begin, %end, %strides) {new_axis_mask = 1, ellipsis_mask = 2, shrink_axis_mask = 4, begin_mask = 8, end_mask = 8} : (tensor<2x2x3xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}

// A start that is known only at run time leaves the size known.
// CHECK-LABEL: func.func @computed_start
// CHECK: return %{{.*}} : tensor<3xf32>
func.func @computed_start(%x: tensor<?xf32>, %begin: tensor<1xi32>) -> tensor<*xf32> {
  %size = "tf.Const"() {value = dense<3> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = "tf.Slice"(%x, %begin, %size) : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// The diagonals 1 to -1, with the short upper one aligned to the right.
// CHECK-LABEL: func.func @set_band
// CHECK: dense<{{\[\[}}4, 2, 0], [7, 5, 3], [0, 8, 6]]> : tensor<3x3xi32>
func.func @set_band() -> tensor<*xi32> {
  %x = "tf.Const"() {value = dense<0> : tensor<3x3xi32>} : () -> tensor<3x3xi32>
  %band = "tf.Const"() {value = dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]> : tensor<3x3xi32>} : () -> tensor<3x3xi32>
  %k = "tf.Const"() {value = dense<[-1, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %y = "tf.MatrixSetDiagV3"(%x, %band, %k) : (tensor<3x3xi32>, tensor<3x3xi32>, tensor<2xi32>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}
