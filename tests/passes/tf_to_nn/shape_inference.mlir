// RUN: smelt compile %s --pipeline tf-shape-inference -o -
// What cannot be lowered keeps its type and stops nothing; a declared size is kept beside the inferred ones.

// CHECK: "tf.Shape"{{.*}} -> tensor<3xi32>
// CHECK: "tf.Cholesky"{{.*}} -> tensor<*xf32>
// CHECK: "tf.MatMul"{{.*}} -> tensor<*xf32>
// CHECK: "tf.Reshape"{{.*}} -> tensor<?x4x6xf32>
// CHECK: "tf.Relu"{{.*}} -> tensor<2x4x6xf32>
// CHECK-NOT: "nn.
func.func @main(%x: tensor<?x4x6xf32>, %matrix: tensor<2x3xf32>) -> (tensor<*xf32>, tensor<2x?x?xf32>) {
  %sizes = "tf.Shape"(%x) : (tensor<?x4x6xf32>) -> tensor<*xi32>
  %unknown = "tf.Cholesky"(%x) : (tensor<?x4x6xf32>) -> tensor<*xf32>
  %misfit = "tf.MatMul"(%matrix, %matrix) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<*xf32>
  %same = "tf.Reshape"(%x, %sizes) : (tensor<?x4x6xf32>, tensor<*xi32>) -> tensor<*xf32>
  %y = "tf.Relu"(%same) : (tensor<*xf32>) -> tensor<2x?x?xf32>
  return %misfit, %y : tensor<*xf32>, tensor<2x?x?xf32>
}
