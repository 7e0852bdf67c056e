// RUN: smelt compile %s --all-signatures --pipeline 'canonicalize' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @zero_grows_the_result(
// CHECK: "nn.add"(%arg0, %{{[^,]*}})
func.func @zero_grows_the_result(%x: tensor<1x3xf32>) -> tensor<2x3xf32> {
  %zero = "nn.constant"() {value = dense<0.0> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %y = "nn.add"(%x, %zero) : (tensor<1x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @one_adds_an_axis(
// CHECK: "nn.mul"(%arg0, %{{[^,]*}})
func.func @one_adds_an_axis(%x: tensor<3xf32>) -> tensor<1x3xf32> {
  %one = "nn.constant"() {value = dense<1.0> : tensor<1x1xf32>} : () -> tensor<1x1xf32>
  %y = "nn.mul"(%x, %one) : (tensor<3xf32>, tensor<1x1xf32>) -> tensor<1x3xf32>
  return %y : tensor<1x3xf32>
}

// The unknown size may be 1.
// CHECK-LABEL: func.func @zero_may_grow_the_result(
// CHECK: "nn.add"(%arg0, %{{[^,]*}})
func.func @zero_may_grow_the_result(%x: tensor<?xf32>) -> tensor<3xf32> {
  %zero = "nn.constant"() {value = dense<0.0> : tensor<3xf32>} : () -> tensor<3xf32>
  %y = "nn.add"(%x, %zero) : (tensor<?xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @zero_on_the_left(
// CHECK: "nn.sub"(%{{[^,]*}}, %arg0)
func.func @zero_on_the_left(%x: tensor<3xf32>) -> tensor<3xf32> {
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %y = "nn.sub"(%zero, %x) : (tensor<f32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @bitwise_and_with_one(
// CHECK: "nn.and"(%arg0, %{{[^,]*}})
func.func @bitwise_and_with_one(%x: tensor<3xi32>) -> tensor<3xi32> {
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %y = "nn.and"(%x, %one) : (tensor<3xi32>, tensor<i32>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: func.func @crossed_bounds(
// CHECK: %[[A:.*]] = "nn.max"(%arg0, %{{[^,]*}})
// CHECK: "nn.min"(%[[A]], %{{[^,]*}})
func.func @crossed_bounds(%x: tensor<3xf32>) -> tensor<3xf32> {
  %low = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %high = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.max"(%x, %low) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %y = "nn.min"(%a, %high) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @truncating_cast(
// CHECK: %[[A:.*]] = "nn.cast"(%arg0)
// CHECK: "nn.cast"(%[[A]])
func.func @truncating_cast(%x: tensor<3xf32>) -> tensor<3xf32> {
  %a = "nn.cast"(%x) {type = i32} : (tensor<3xf32>) -> tensor<3xi32>
  %y = "nn.cast"(%a) {type = f32} : (tensor<3xi32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @rounding_cast(
// CHECK: %[[A:.*]] = "nn.cast"(%arg0)
// CHECK: "nn.cast"(%[[A]])
func.func @rounding_cast(%x: tensor<3xi32>) -> tensor<3xi32> {
  %a = "nn.cast"(%x) {type = f32} : (tensor<3xi32>) -> tensor<3xf32>
  %y = "nn.cast"(%a) {type = i32} : (tensor<3xf32>) -> tensor<3xi32>
  return %y : tensor<3xi32>
}

// CHECK-LABEL: func.func @saturating_cast(
// CHECK: %[[A:.*]] = "nn.cast"(%arg0)
// CHECK: "nn.cast"(%[[A]])
func.func @saturating_cast(%x: tensor<3xi16>) -> tensor<3xi8> {
  %a = "nn.cast"(%x) {type = f32} : (tensor<3xi16>) -> tensor<3xf32>
  %y = "nn.cast"(%a) {type = i8} : (tensor<3xf32>) -> tensor<3xi8>
  return %y : tensor<3xi8>
}

// CHECK-LABEL: func.func @broadcast_decides_the_shape(
// CHECK: %[[W:.*]] = "nn.broadcast"(%arg1, %{{[^,]*}})
// CHECK: "nn.add"(%arg0, %[[W]])
func.func @broadcast_decides_the_shape(%x: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<2x3xf32> {
  %s = "nn.constant"() {value = dense<[2, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %w = "nn.broadcast"(%z, %s) : (tensor<3xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  %y = "nn.add"(%x, %w) : (tensor<3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @select_broadcasts(
// CHECK: "nn.select"(%{{[^,]*}}, %arg0, %arg1)
func.func @select_broadcasts(%x: tensor<3xf32>, %z: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %yes = "nn.constant"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %y = "nn.select"(%yes, %x, %z) : (tensor<i1>, tensor<3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
