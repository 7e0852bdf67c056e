// RUN: smelt compile %s --all-signatures --pipeline 'recognize-composites' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @gate_of_another_value(
// CHECK: %[[A:.*]] = "nn.add"(%arg1, %{{[^,]*}})
// CHECK: %[[R:.*]] = "nn.clamp"(%[[A]])
// CHECK: "nn.mul"(%arg0, %[[R]])
func.func @gate_of_another_value(%x: tensor<8xf32>, %z: tensor<8xf32>) -> tensor<8xf32> {
  %three = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.add"(%z, %three) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %r = "nn.clamp"(%a) {max = 6.0 : f32, min = 0.0 : f32} : (tensor<8xf32>) -> tensor<8xf32>
  %y = "nn.mul"(%x, %r) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @gate_with_another_slope(
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: %[[A:.*]] = "nn.add"(%[[M]], %{{[^,]*}})
// CHECK: %[[R:.*]] = "nn.clamp"(%[[A]])
// CHECK: "nn.mul"(%[[R]], %arg0)
func.func @gate_with_another_slope(%x: tensor<8xf32>) -> tensor<8xf32> {
  %fifth = "nn.constant"() {value = dense<0.2> : tensor<f32>} : () -> tensor<f32>
  %half = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %m = "nn.mul"(%x, %fifth) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %a = "nn.add"(%m, %half) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %r = "nn.clamp"(%a) {max = 1.0 : f32, min = 0.0 : f32} : (tensor<8xf32>) -> tensor<8xf32>
  %y = "nn.mul"(%r, %x) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @nearly_gelu(
// CHECK: %[[D:.*]] = "nn.div"(%arg0, %{{[^,]*}})
// CHECK: %[[E:.*]] = "nn.erf"(%[[D]])
// CHECK: %[[A:.*]] = "nn.add"(%[[E]], %{{[^,]*}})
// CHECK: "nn.mul"(%arg0, %[[A]])
func.func @nearly_gelu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %root = "nn.constant"() {value = dense<1.414> : tensor<f32>} : () -> tensor<f32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %d = "nn.div"(%x, %root) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %e = "nn.erf"(%d) : (tensor<8xf32>) -> tensor<8xf32>
  %a = "nn.add"(%e, %one) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = "nn.mul"(%x, %a) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @erfc_of_the_wrong_sign(
// CHECK: %[[D:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: %[[E:.*]] = "nn.erfc"(%[[D]])
// CHECK: "nn.mul"(%arg0, %[[E]])
func.func @erfc_of_the_wrong_sign(%x: tensor<8xf32>) -> tensor<8xf32> {
  %root = "nn.constant"() {value = dense<0.70710677> : tensor<f32>} : () -> tensor<f32>
  %d = "nn.mul"(%x, %root) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %e = "nn.erfc"(%d) : (tensor<8xf32>) -> tensor<8xf32>
  %y = "nn.mul"(%x, %e) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @constant_adds_an_axis(
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: "nn.max"(%[[M]], %arg0)
func.func @constant_adds_an_axis(%x: tensor<8xf32>) -> tensor<1x8xf32> {
  %k = "nn.constant"() {value = dense<0.25> : tensor<1x1xf32>} : () -> tensor<1x1xf32>
  %m = "nn.mul"(%x, %k) : (tensor<8xf32>, tensor<1x1xf32>) -> tensor<1x8xf32>
  %y = "nn.max"(%m, %x) : (tensor<1x8xf32>, tensor<8xf32>) -> tensor<1x8xf32>
  return %y : tensor<1x8xf32>
}

// CHECK-LABEL: func.func @steeper_line(
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: "nn.max"(%[[M]], %arg0)
func.func @steeper_line(%x: tensor<8xf32>) -> tensor<8xf32> {
  %k = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %m = "nn.mul"(%x, %k) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = "nn.max"(%m, %x) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @select_the_other_way(
// CHECK: %[[C:.*]] = "nn.greater"(%arg0, %{{[^,]*}})
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: "nn.select"(%[[C]], %[[M]], %arg0)
func.func @select_the_other_way(%x: tensor<8xf32>) -> tensor<8xf32> {
  %k = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %c = "nn.greater"(%x, %zero) : (tensor<8xf32>, tensor<f32>) -> tensor<8xi1>
  %m = "nn.mul"(%x, %k) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = "nn.select"(%c, %m, %x) : (tensor<8xi1>, tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @slope_grows_the_result(
// CHECK: %[[P:.*]] = "nn.relu"(%arg0)
// CHECK: %[[N:.*]] = "nn.neg"(%arg0)
// CHECK: %[[Q:.*]] = "nn.relu"(%[[N]])
// CHECK: %[[M:.*]] = "nn.mul"(%[[Q]], %{{[^,]*}})
// CHECK: "nn.add"(%[[P]], %[[M]])
func.func @slope_grows_the_result(%x: tensor<3x1xf32>) -> tensor<3x2xf32> {
  %k = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %p = "nn.relu"(%x) : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %n = "nn.neg"(%x) : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %q = "nn.relu"(%n) : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %m = "nn.mul"(%q, %k) : (tensor<3x1xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %y = "nn.add"(%p, %m) : (tensor<3x1xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
