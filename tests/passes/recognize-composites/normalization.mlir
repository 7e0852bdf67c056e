// RUN: smelt compile %s --all-signatures --pipeline 'recognize-composites' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @softmax(
// CHECK: %y = "nn.softmax"(%x) {axis = 0
func.func @softmax(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %m = "nn.reduce_max"(%x) {axes = [0], keep_dims = true} : (tensor<3x3xf32>) -> tensor<1x3xf32>
  %s = "nn.sub"(%x, %m) : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  %e = "nn.exp"(%s) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %t = "nn.reduce_sum"(%e) {axes = [0], keep_dims = true} : (tensor<3x3xf32>) -> tensor<1x3xf32>
  %y = "nn.div"(%e, %t) : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @maximum_along_another_axis(
// CHECK: "nn.reduce_max"(%x)
// CHECK: "nn.sub"(%x, %m)
// CHECK: %y = "nn.softmax"(%s) {axis = 1
func.func @maximum_along_another_axis(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %m = "nn.reduce_max"(%x) {axes = [0], keep_dims = true} : (tensor<3x3xf32>) -> tensor<1x3xf32>
  %s = "nn.sub"(%x, %m) : (tensor<3x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  %e = "nn.exp"(%s) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %t = "nn.reduce_sum"(%e) {axes = [1], keep_dims = true} : (tensor<3x3xf32>) -> tensor<3x1xf32>
  %y = "nn.div"(%e, %t) : (tensor<3x3xf32>, tensor<3x1xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @sum_drops_its_axis(
// CHECK: "nn.exp"(%x)
// CHECK: "nn.reduce_sum"(%e)
// CHECK: "nn.div"(%e, %t)
func.func @sum_drops_its_axis(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %e = "nn.exp"(%x) : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %t = "nn.reduce_sum"(%e) {axes = [1]} : (tensor<3x3xf32>) -> tensor<3xf32>
  %y = "nn.div"(%e, %t) : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @floor_under_the_sum(
// CHECK: %y = "nn.l2_normalize"(%x) {axis = 1{{.*}}, epsilon = 0.25 : f32}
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
// CHECK: %y = "nn.l2_normalize"(%x) {axis = 1{{.*}}, epsilon = 16.0 : f32}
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
// CHECK: %y = "nn.l2_normalize"(%x) {axis = 1{{.*}}, epsilon = 4.0 : f32}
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
// CHECK: "nn.square"(%z)
// CHECK: "nn.reduce_sum"(%q)
// CHECK: "nn.rsqrt"(%t)
// CHECK: "nn.mul"(%x, %r)
func.func @norm_of_another_value(%x: tensor<2x3xf32>, %z: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %q = "nn.square"(%z) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %t = "nn.reduce_sum"(%q) {axes = [1], keep_dims = true} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %r = "nn.rsqrt"(%t) : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %y = "nn.mul"(%x, %r) : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @squared_difference(
// CHECK: %y = "nn.squared_difference"(%x, %z)
func.func @squared_difference(%x: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %d = "nn.sub"(%x, %z) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.square"(%d) : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @difference_is_used(
// CHECK: "nn.sub"(%x, %z)
// CHECK: "nn.square"(%d)
func.func @difference_is_used(%x: tensor<3xf32>, %z: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %d = "nn.sub"(%x, %z) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.square"(%d) : (tensor<3xf32>) -> tensor<3xf32>
  return %d, %y : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: func.func @layer_norm(
// CHECK: "nn.reduce_mean"(%x)
// CHECK: %[[C:.*]] = "nn.sub"(%x, %mean)
// CHECK: %[[N:.*]] = "nn.mul"(%[[C]], %r)
// CHECK: %[[S:.*]] = "nn.mul"(%[[N]], %scale)
// CHECK: %y = "nn.add"(%[[S]], %offset)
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
