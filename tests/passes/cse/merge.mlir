// RUN: smelt compile %s --all-signatures --pipeline 'cse' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @equal_ops(
// CHECK: %[[A:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: "nn.add"(%[[A]], %[[A]])
func.func @equal_ops(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %d = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.mul"(%x, %c) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %b = "nn.mul"(%d, %x) : (tensor<f32>, tensor<3xf32>) -> tensor<3xf32>
  %unused = "nn.exp"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.add"(%a, %b) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @operands_in_another_order(
// CHECK: "nn.sub"(%arg0, %arg1)
// CHECK: "nn.sub"(%arg1, %arg0)
func.func @operands_in_another_order(%x: tensor<3xf32>, %z: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %a = "nn.sub"(%x, %z) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %b = "nn.sub"(%z, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %a, %b : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: func.func @other_attributes(
// CHECK: "nn.softmax"(%arg0)
// CHECK: "nn.softmax"(%arg0)
func.func @other_attributes(%x: tensor<3x3xf32>) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
  %a = "nn.softmax"(%x) {axis = 0} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %b = "nn.softmax"(%x) {axis = 1} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return %a, %b : tensor<3x3xf32>, tensor<3x3xf32>
}

// CHECK-LABEL: func.func @zeros_of_both_signs(
// CHECK: "nn.div"(%arg0, %{{[^,]*}})
// CHECK: "nn.div"(%arg0, %{{[^,]*}})
func.func @zeros_of_both_signs(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %plus = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %minus = "nn.constant"() {value = dense<-0.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.div"(%x, %plus) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %b = "nn.div"(%x, %minus) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  return %a, %b : tensor<3xf32>, tensor<3xf32>
}
