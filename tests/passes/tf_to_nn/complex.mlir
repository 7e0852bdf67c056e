// RUN: not smelt compile %s --pipeline tf-to-nn -o -
// Only the ops that take a complex value apart know its form.

// CHECK: tf.RFFT (1): a complex value can only be split
func.func @main(%x: tensor<3x8xf32>) -> tensor<*xi32> {
  %length = "tf.Const"() {value = dense<8> : tensor<1xi32>} : () -> tensor<1xi32>
  %spectra = "tf.RFFT"(%x, %length) : (tensor<3x8xf32>, tensor<1xi32>) -> tensor<*xf32>
  %sizes = "tf.Shape"(%spectra) : (tensor<*xf32>) -> tensor<*xi32>
  return %sizes : tensor<*xi32>
}
