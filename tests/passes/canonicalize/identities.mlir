// RUN: smelt compile %s --all-signatures --pipeline 'canonicalize,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @neutral_operands(
// CHECK: "nn.exp"(%arg0)
func.func @neutral_operands(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<3xf32>} : () -> tensor<3xf32>
  %a = "nn.add"(%zero, %x) : (tensor<f32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %m = "nn.mul"(%a, %one) : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %s = "nn.sub"(%m, %zero) : (tensor<?x3xf32>, tensor<f32>) -> tensor<?x3xf32>
  %d = "nn.div"(%s, %one) : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %p = "nn.pow"(%d, %one) : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %y = "nn.exp"(%p) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @constant_to_the_right(
// CHECK: "nn.mul"(%arg0, %{{[^,]*}})
func.func @constant_to_the_right(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c = "nn.constant"() {value = dense<[1.125, -0.375, 1.375]> : tensor<3xf32>} : () -> tensor<3xf32>
  %y = "nn.mul"(%c, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @powers(
// CHECK: %[[A:.*]] = "nn.square"(%arg0)
// CHECK: %[[P:.*]] = "nn.square"(%[[A]])
// CHECK: %[[R:.*]] = "nn.sqrt"(%[[P]])
// CHECK: "nn.rsqrt"(%[[R]])
func.func @powers(%x: tensor<3xf32>) -> tensor<3xf32> {
  %two = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %half = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.mul"(%x, %x) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %p = "nn.pow"(%a, %two) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %r = "nn.pow"(%p, %half) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %s = "nn.sqrt"(%r) : (tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.div"(%one, %s) : (tensor<f32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @negations(
// CHECK: %[[M:.*]] = "nn.mul"(%arg0, %arg1)
// CHECK: %[[A:.*]] = "nn.sub"(%arg1, %[[M]])
// CHECK: "nn.add"(%arg0, %[[A]])
func.func @negations(%x: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %n = "nn.neg"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %m = "nn.mul"(%n, %z) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %a = "nn.add"(%m, %z) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %k = "nn.neg"(%a) : (tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.sub"(%x, %k) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @bounds(
// CHECK: "nn.clamp"(%arg0) {max = 0.5 : f32, min = 0.0 : f32}
func.func @bounds(%x: tensor<8xf32>) -> tensor<8xf32> {
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %half = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %r = "nn.max"(%x, %zero) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = "nn.min"(%r, %half) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @widening_cast(
// CHECK: "nn.cast"(%arg0) {type = f32}
func.func @widening_cast(%x: tensor<3xi16>) -> tensor<3xf32> {
  %a = "nn.cast"(%x) {type = i32} : (tensor<3xi16>) -> tensor<3xi32>
  %b = "nn.cast"(%a) {type = f32} : (tensor<3xi32>) -> tensor<3xf32>
  %y = "nn.cast"(%b) {type = f32} : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @broadcast_operand(
// CHECK: "nn.add"(%arg0, %arg1)
func.func @broadcast_operand(%x: tensor<?x3xf32>, %z: tensor<3xf32>) -> tensor<?x3xf32> {
  %s = "nn.shape"(%x) : (tensor<?x3xf32>) -> tensor<2xi32>
  %w = "nn.broadcast"(%z, %s) : (tensor<3xf32>, tensor<2xi32>) -> tensor<?x3xf32>
  %y = "nn.add"(%x, %w) : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @mask_filled_with_true(
// CHECK: "nn.select"(%arg1, %arg0, %{{[^,]*}})
func.func @mask_filled_with_true(%x: tensor<?x3xf32>, %mask: tensor<3xi1>) -> tensor<?x3xf32> {
  %yes = "nn.constant"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.shape"(%x) : (tensor<?x3xf32>) -> tensor<2xi32>
  %all = "nn.broadcast"(%yes, %s) : (tensor<i1>, tensor<2xi32>) -> tensor<?x3xi1>
  %m = "nn.and"(%all, %mask) : (tensor<?x3xi1>, tensor<3xi1>) -> tensor<?x3xi1>
  %y = "nn.select"(%m, %x, %zero) : (tensor<?x3xi1>, tensor<?x3xf32>, tensor<f32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @splat_operand(
// CHECK: "nn.add"(%arg0, %{{[^,]*}}) : (tensor<8x8xf32>, tensor<f32>)
func.func @splat_operand(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %c = "nn.constant"() {value = dense<2.0> : tensor<8x8xf32>} : () -> tensor<8x8xf32>
  %y = "nn.add"(%x, %c) : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// CHECK-LABEL: func.func @known_select(
// CHECK: "nn.exp"(%arg1)
func.func @known_select(%x: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %no = "nn.constant"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  %s = "nn.select"(%no, %x, %z) : (tensor<i1>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %y = "nn.exp"(%s) : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @negated_select(
// CHECK: "nn.select"(%arg0, %arg2, %arg1)
func.func @negated_select(%c: tensor<3xi1>, %x: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %n = "nn.not"(%c) : (tensor<3xi1>) -> tensor<3xi1>
  %y = "nn.select"(%n, %x, %z) : (tensor<3xi1>, tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}
