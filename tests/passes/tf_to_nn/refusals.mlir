// RUN: not smelt compile %s --pipeline tf-to-nn -o -
// One error lists every op, also those that depend on a refused one.

// CHECK: 9 ops cannot be converted
// CHECK-NEXT: tf.Cholesky (1: 'factor'): not supported
// CHECK-NEXT: tf.RandomUniform (1): its result is random
// CHECK-NEXT: tf.Sum (1): its list of axes must be an integer constant
// CHECK-NEXT: tf.Squeeze (1): {{.*}} --input-shape
// CHECK-NEXT: tf.Relu (1): the rank of 'arg2' is unknown; give it with --input-shape
// CHECK-NEXT: tf.AddV2 (1): it has 1 operands, but takes 2
// CHECK-NEXT: tf.MaxPool (1): its input must have rank 4, but is tensor<?x1xf32>
// CHECK-NEXT: tf.PartitionedCall (1): the pass 'inline' must come first
// CHECK-NEXT: tf.StatelessIf (1): its operands or results do not match those of its private functions
func.func @main(%x: tensor<?x1xf32>, %axis: tensor<i32>, %any: tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %factor = "tf.Cholesky"(%x) : (tensor<?x1xf32>) -> tensor<*xf32> loc("factor")
  %sizes = "tf.Shape"(%factor) : (tensor<*xf32>) -> tensor<?xi32>
  %0 = "tf.RandomUniform"(%sizes) {dtype = f32} : (tensor<?xi32>) -> tensor<*xf32>
  %1 = "tf.Sum"(%x, %axis) : (tensor<?x1xf32>, tensor<i32>) -> tensor<*xf32>
  %2 = "tf.Squeeze"(%x) : (tensor<?x1xf32>) -> tensor<*xf32>
  %3 = "tf.Relu"(%any) : (tensor<*xf32>) -> tensor<*xf32>
  %4 = "tf.AddV2"(%x) : (tensor<?x1xf32>) -> tensor<*xf32>
  %5 = "tf.MaxPool"(%x) : (tensor<?x1xf32>) -> tensor<*xf32>
  %6 = "tf.PartitionedCall"(%x) {f = @same} : (tensor<?x1xf32>) -> tensor<*xf32>
  %7 = "tf.StatelessIf"(%axis) {then_branch = @same, else_branch = @same} : (tensor<i32>) -> tensor<*xf32>
  return %0, %1, %2, %3, %4, %5, %6, %7 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}

func.func private @same(%x: tensor<*xf32>) -> tensor<*xf32> {
  return %x : tensor<*xf32>
}
