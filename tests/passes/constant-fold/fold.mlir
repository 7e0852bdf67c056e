// RUN: smelt compile %s --all-signatures --pipeline 'constant-fold{max-growth-bytes=256}' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @arithmetic(
// CHECK: dense<[3.0, 6.0]>
// CHECK: "nn.add"(%arg0, %{{[^,]*}})
func.func @arithmetic(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %b = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %m = "nn.mul"(%a, %b) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %y = "nn.add"(%x, %m) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @known_size(
// CHECK: dense<5>
// CHECK: "nn.add"(%arg1, %{{[^,]*}})
func.func @known_size(%x: tensor<?x5xf32>, %z: tensor<i32>) -> tensor<i32> {
  %s = "nn.shape"(%x) : (tensor<?x5xf32>) -> tensor<2xi32>
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %g = "nn.gather"(%s, %one) {axis = 0} : (tensor<2xi32>, tensor<i32>) -> tensor<i32>
  %y = "nn.add"(%z, %g) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %y : tensor<i32>
}

// CHECK-LABEL: func.func @op_without_an_evaluator(
// CHECK: dense<0.5>
// CHECK: "nn.add"(%arg0, %{{[^,]*}})
func.func @op_without_an_evaluator(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "nn.constant"() {value = dense<[3.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %s = "nn.softmax"(%a) {axis = 0} : (tensor<2xf32>) -> tensor<2xf32>
  %y = "nn.add"(%x, %s) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @splat_may_grow(
// CHECK: dense<7.0> : tensor<50x2xf32>
// CHECK: "nn.add"(%arg0, %{{[^,]*}})
func.func @splat_may_grow(%x: tensor<50x2xf32>) -> tensor<50x2xf32> {
  %c = "nn.constant"() {value = dense<7.0> : tensor<f32>} : () -> tensor<f32>
  %sizes = "nn.constant"() {value = dense<[50, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %w = "nn.broadcast"(%c, %sizes) : (tensor<f32>, tensor<2xi32>) -> tensor<50x2xf32>
  %y = "nn.add"(%x, %w) : (tensor<50x2xf32>, tensor<50x2xf32>) -> tensor<50x2xf32>
  return %y : tensor<50x2xf32>
}

// CHECK-LABEL: func.func @small_growth(
// CHECK: "nn.add"(%arg0, %{{[^,]*}})
func.func @small_growth(%x: tensor<20x2xf32>) -> tensor<20x2xf32> {
  %c = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %sizes = "nn.constant"() {value = dense<[20, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %w = "nn.broadcast"(%c, %sizes) : (tensor<2xf32>, tensor<2xi32>) -> tensor<20x2xf32>
  %y = "nn.add"(%x, %w) : (tensor<20x2xf32>, tensor<20x2xf32>) -> tensor<20x2xf32>
  return %y : tensor<20x2xf32>
}

// CHECK-LABEL: func.func @too_much_growth(
// CHECK: %[[W:.*]] = "nn.broadcast"(%{{[^,]*}}, %{{[^,]*}})
// CHECK: %[[N:.*]] = "nn.neg"(%[[W]])
// CHECK: "nn.add"(%arg0, %[[N]])
func.func @too_much_growth(%x: tensor<50x2xf32>) -> tensor<50x2xf32> {
  %c = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %sizes = "nn.constant"() {value = dense<[50, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %w = "nn.broadcast"(%c, %sizes) : (tensor<2xf32>, tensor<2xi32>) -> tensor<50x2xf32>
  %n = "nn.neg"(%w) : (tensor<50x2xf32>) -> tensor<50x2xf32>
  %y = "nn.add"(%x, %n) : (tensor<50x2xf32>, tensor<50x2xf32>) -> tensor<50x2xf32>
  return %y : tensor<50x2xf32>
}
