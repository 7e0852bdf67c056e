// RUN: smelt compile %s --pipeline 'func(tf-device-decompose-resource-ops)' -o -

// CHECK-LABEL: func.func @subtract
// CHECK-NEXT: %[[OLD:.*]] = "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT: %[[NEW:.*]] = "tf.Sub"(%[[OLD]], %arg1)
// CHECK-NEXT: "tf.AssignVariableOp"(%arg0, %[[NEW]])
// CHECK-NEXT: return
func.func @subtract(%h: tensor<!tf_type.resource>, %x: tensor<2xf32>) {
  "tf.AssignSubVariableOp"(%h, %x) : (tensor<!tf_type.resource>, tensor<2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @gather
// CHECK-NEXT: %[[VALUE:.*]] = "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT: %[[AXIS:.*]] = "tf.Const"() {value = dense<1>
// CHECK-NEXT: "tf.GatherV2"(%[[VALUE]], %arg1, %[[AXIS]]) {batch_dims = 1
func.func @gather(%h: tensor<!tf_type.resource>, %i: tensor<2xi32>) -> tensor<2xf32> {
  %y = "tf.ResourceGather"(%h, %i) {batch_dims = 1} : (tensor<!tf_type.resource>, tensor<2xi32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @scatter_scalar
// CHECK: %[[OLD:.*]] = "tf.ReadVariableOp"(%arg0)
// CHECK: %[[ROWS:.*]] = "tf.BroadcastTo"(%arg2,
// CHECK: %[[INDICES:.*]] = "tf.ExpandDims"(%arg1,
// CHECK-NEXT: %[[NEW:.*]] = "tf.TensorScatterAdd"(%[[OLD]], %[[INDICES]], %[[ROWS]])
// CHECK-NEXT: "tf.AssignVariableOp"(%arg0, %[[NEW]])
func.func @scatter_scalar(%h: tensor<!tf_type.resource>, %i: tensor<1xi32>, %x: tensor<f32>) {
  "tf.ResourceScatterAdd"(%h, %i, %x) : (tensor<!tf_type.resource>, tensor<1xi32>, tensor<f32>) -> ()
  return
}
