// RUN: smelt compile %s --all-signatures --pipeline 'recognize-composites' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @softmax(
// CHECK: "nn.softmax"(%arg0) {axis = 0
func.func @softmax(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %m = "nn.reduce_max"(%x) {axes = [0], keep_dims = true} : (tensor<3x3xf32>) -> tensor<1x3xf32>
  %s = "nn.sub"(%x, %m) : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  %e = "nn.exp"(%s) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %t = "nn.reduce_sum"(%e) {axes = [0], keep_dims = true} : (tensor<3x3xf32>) -> tensor<1x3xf32>
  %y = "nn.div"(%e, %t) : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @maximum_along_another_axis(
// CHECK: %[[M:.*]] = "nn.reduce_max"(%arg0)
// CHECK: %[[S:.*]] = "nn.sub"(%arg0, %[[M]])
// CHECK: "nn.softmax"(%[[S]]) {axis = 1
func.func @maximum_along_another_axis(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %m = "nn.reduce_max"(%x) {axes = [0], keep_dims = true} : (tensor<3x3xf32>) -> tensor<1x3xf32>
  %s = "nn.sub"(%x, %m) : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  %e = "nn.exp"(%s) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %t = "nn.reduce_sum"(%e) {axes = [1], keep_dims = true} : (tensor<3x3xf32>) -> tensor<3x1xf32>
  %y = "nn.div"(%e, %t) : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @sum_drops_its_axis(
// CHECK: %[[E:.*]] = "nn.exp"(%arg0)
// CHECK: %[[T:.*]] = "nn.reduce_sum"(%[[E]])
// CHECK: "nn.div"(%[[E]], %[[T]])
func.func @sum_drops_its_axis(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %e = "nn.exp"(%x) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %t = "nn.reduce_sum"(%e) {axes = [1]} : (tensor<3x3xf32>) -> tensor<3xf32>
  %y = "nn.div"(%e, %t) : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @floor_under_the_sum(
// CHECK: "nn.l2_normalize"(%arg0) {axis = 1{{.*}}, epsilon = 0.25 : f32}
func.func @floor_under_the_sum(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %floor = "nn.constant"() {value = dense<0.25> : tensor<f32>} : () -> tensor<f32>
  %q = "nn.square"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %t = "nn.reduce_sum"(%q) {axes = [1], keep_dims = true} : (tensor<?x3xf32>) -> tensor<?x1xf32>
  %m = "nn.max"(%t, %floor) : (tensor<?x1xf32>, tensor<f32>) -> tensor<?x1xf32>
  %r = "nn.rsqrt"(%m) : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %y = "nn.mul"(%r, %x) : (tensor<?x1xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @floor_under_the_norm(
// CHECK: "nn.l2_normalize"(%arg0) {axis = 1{{.*}}, epsilon = 16.0 : f32}
func.func @floor_under_the_norm(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %floor = "nn.constant"() {value = dense<4.0> : tensor<f32>} : () -> tensor<f32>
  %q = "nn.square"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %t = "nn.reduce_sum"(%q) {axes = [1], keep_dims = true} : (tensor<?x3xf32>) -> tensor<?x1xf32>
  %r = "nn.sqrt"(%t) : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %m = "nn.max"(%r, %floor) : (tensor<?x1xf32>, tensor<f32>) -> tensor<?x1xf32>
  %y = "nn.div"(%x, %m) : (tensor<?x3xf32>, tensor<?x1xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @ceiling_over_the_inverse(
// CHECK: "nn.l2_normalize"(%arg0) {axis = 1{{.*}}, epsilon = 4.0 : f32}
func.func @ceiling_over_the_inverse(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %ceiling = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %q = "nn.square"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %t = "nn.reduce_sum"(%q) {axes = [1], keep_dims = true} : (tensor<?x3xf32>) -> tensor<?x1xf32>
  %r = "nn.rsqrt"(%t) : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %m = "nn.min"(%r, %ceiling) : (tensor<?x1xf32>, tensor<f32>) -> tensor<?x1xf32>
  %y = "nn.mul"(%x, %m) : (tensor<?x3xf32>, tensor<?x1xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @norm_of_another_value(
// CHECK: %[[Q:.*]] = "nn.square"(%arg1)
// CHECK: %[[T:.*]] = "nn.reduce_sum"(%[[Q]])
// CHECK: %[[R:.*]] = "nn.rsqrt"(%[[T]])
// CHECK: "nn.mul"(%arg0, %[[R]])
func.func @norm_of_another_value(%x: tensor<2x3xf32>, %z: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %q = "nn.square"(%z) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %t = "nn.reduce_sum"(%q) {axes = [1], keep_dims = true} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %r = "nn.rsqrt"(%t) : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %y = "nn.mul"(%x, %r) : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @squared_difference(
// CHECK: "nn.squared_difference"(%arg0, %arg1)
func.func @squared_difference(%x: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %d = "nn.sub"(%x, %z) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.square"(%d) : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @difference_is_used(
// CHECK: %[[D:.*]] = "nn.sub"(%arg0, %arg1)
// CHECK: "nn.square"(%[[D]])
func.func @difference_is_used(%x: tensor<3xf32>, %z: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %d = "nn.sub"(%x, %z) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.square"(%d) : (tensor<3xf32>) -> tensor<3xf32>
  return %d, %y : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: func.func @layer_norm(
// CHECK: %[[MEAN:.*]] = "nn.reduce_mean"(%arg0)
// CHECK: %[[C:.*]] = "nn.sub"(%arg0, %[[MEAN]])
// CHECK: %[[N:.*]] = "nn.mul"(%[[C]], %arg1)
// CHECK: %[[S:.*]] = "nn.mul"(%[[N]], %{{[^,]*}})
// CHECK: "nn.add"(%[[S]], %{{[^,]*}})
func.func @layer_norm(%x: tensor<2x3xf32>, %r: tensor<2x1xf32>) -> tensor<2x3xf32> {
  %scale = "nn.constant"() {value = dense<[1.125, -0.375, 1.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %offset = "nn.constant"() {value = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>} : () -> tensor<3xf32>
  %mean = "nn.reduce_mean"(%x) {axes = [1], keep_dims = true} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %k = "nn.mul"(%r, %scale) : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %a = "nn.mul"(%x, %k) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %m = "nn.mul"(%mean, %k) : (tensor<2x1xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %s = "nn.sub"(%offset, %m) : (tensor<3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %y = "nn.add"(%a, %s) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
