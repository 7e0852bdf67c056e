// RUN: smelt compile %s --all-signatures --pipeline 'canonicalize,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @shifts(
// CHECK: dense<[4.0, 3.0]>
// CHECK: "nn.add"(%arg0, %{{[^,]*}})
func.func @shifts(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %a = "nn.constant"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %b = "nn.constant"() {value = dense<5.0> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.sub"(%x, %a) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %y = "nn.add"(%s, %b) : (tensor<?x2xf32>, tensor<f32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @divisors(
// CHECK: dense<[10.0, 15.0]>
// CHECK: "nn.div"(%arg0, %{{[^,]*}})
func.func @divisors(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "nn.constant"() {value = dense<[2.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %b = "nn.constant"() {value = dense<5.0> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.div"(%x, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = "nn.div"(%s, %b) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @rescale_then_normalise(
// CHECK: dense<[0.25, 0.125]>
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: dense<[0.5, 0.75]>
// CHECK: "nn.sub"(%[[M]], %{{[^,]*}})
func.func @rescale_then_normalise(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %k = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %mean = "nn.constant"() {value = dense<[1.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %deviation = "nn.constant"() {value = dense<[2.0, 4.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %a = "nn.mul"(%x, %k) : (tensor<?x2xf32>, tensor<f32>) -> tensor<?x2xf32>
  %s = "nn.sub"(%a, %mean) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %y = "nn.div"(%s, %deviation) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @shift_scale_shift(
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: dense<[8.0, 4.0]>
// CHECK: "nn.add"(%[[M]], %{{[^,]*}})
func.func @shift_scale_shift(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "nn.constant"() {value = dense<[1.0, 3.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %k = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %c = "nn.constant"() {value = dense<10.0> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.sub"(%x, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %m = "nn.mul"(%s, %k) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %y = "nn.add"(%m, %c) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// Adding and taking away 1.5 * 2^23 rounds to a whole number.
// CHECK-LABEL: func.func @rounding_trick(
// CHECK: %[[A:.*]] = "nn.add"(%arg0, %{{[^,]*}})
// CHECK: "nn.sub"(%[[A]], %{{[^,]*}})
func.func @rounding_trick(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = "nn.constant"() {value = dense<12582912.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.add"(%x, %c) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %y = "nn.sub"(%a, %c) : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func.func @middle_is_used(
// CHECK: %[[A:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: "nn.mul"(%[[A]], %{{[^,]*}})
func.func @middle_is_used(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %c = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.mul"(%x, %c) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %y = "nn.mul"(%a, %c) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %a, %y : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: func.func @row_and_column(
// CHECK: %[[A:.*]] = "nn.add"(%arg0, %{{[^,]*}})
// CHECK: "nn.add"(%[[A]], %{{[^,]*}})
func.func @row_and_column(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %row = "nn.constant"() {value = dense<[1.125, -0.375, 1.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %column = "nn.constant"() {value = dense<[[1.125], [-0.375]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %a = "nn.add"(%x, %row) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %y = "nn.add"(%a, %column) : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: func.func @product_would_overflow(
// CHECK: %[[A:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: "nn.mul"(%[[A]], %{{[^,]*}})
func.func @product_would_overflow(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = "nn.constant"() {value = dense<1.0e+20> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.mul"(%x, %c) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  %y = "nn.mul"(%a, %c) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @integer_division(
// CHECK: %[[A:.*]] = "nn.div"(%arg0, %{{[^,]*}})
// CHECK: "nn.mul"(%[[A]], %{{[^,]*}})
func.func @integer_division(%x: tensor<4xi32>) -> tensor<4xi32> {
  %c = "nn.constant"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %a = "nn.div"(%x, %c) : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
  %y = "nn.mul"(%a, %c) : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}
