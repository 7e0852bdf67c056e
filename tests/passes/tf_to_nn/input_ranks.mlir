// RUN: smelt compile %s --pipeline tf-infer-input-ranks -o -
// CHECK: remark: the input 'arg0' has no shape
// CHECK: func.func @main(%arg0: tensor<?x3x?x?xf32>{{.*}}, %arg1: tensor<*xf32>
func.func @main(%x: tensor<*xf32>, %free: tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %w = "tf.Const"() {value = dense<1.0> : tensor<1x2x3x4xf32>} : () -> tensor<1x2x3x4xf32>
  %mean = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.Sub"(%x, %mean) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
  %1 = "tf.Conv2D"(%0, %w) {data_format = "NCHW", padding = "SAME", strides = [1, 1, 1, 1]} : (tensor<*xf32>, tensor<1x2x3x4xf32>) -> tensor<*xf32>
  %2 = "tf.Relu"(%free) : (tensor<*xf32>) -> tensor<*xf32>
  return %1, %2 : tensor<*xf32>, tensor<*xf32>
}
