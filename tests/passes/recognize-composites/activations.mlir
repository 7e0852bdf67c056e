// RUN: smelt compile %s --all-signatures --pipeline 'recognize-composites,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @hard_swish(
// CHECK: "nn.hard_swish"(%arg0)
func.func @hard_swish(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %three = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %six = "nn.constant"() {value = dense<6.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.add"(%x, %three) : (tensor<?x8xf32>, tensor<f32>) -> tensor<?x8xf32>
  %r = "nn.clamp"(%a) {max = 6.0 : f32, min = 0.0 : f32} : (tensor<?x8xf32>) -> tensor<?x8xf32>
  %m = "nn.mul"(%x, %r) : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  %y = "nn.div"(%m, %six) : (tensor<?x8xf32>, tensor<f32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @hard_swish_by_hard_sigmoid(
// CHECK: "nn.hard_swish"(%arg0)
func.func @hard_swish_by_hard_sigmoid(%x: tensor<8xf32>) -> tensor<8xf32> {
  %sixth = "nn.constant"() {value = dense<0.16666667> : tensor<f32>} : () -> tensor<f32>
  %half = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %m = "nn.mul"(%sixth, %x) : (tensor<f32>, tensor<8xf32>) -> tensor<8xf32>
  %a = "nn.add"(%m, %half) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %r = "nn.clamp"(%a) {max = 1.0 : f32, min = 0.0 : f32} : (tensor<8xf32>) -> tensor<8xf32>
  %y = "nn.mul"(%r, %x) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @scaled_hard_swish(
// CHECK: %[[H:.*]] = "nn.hard_swish"(%arg0)
// CHECK: dense<6.0>
// CHECK: "nn.mul"(%[[H]], %{{[^,]*}})
func.func @scaled_hard_swish(%x: tensor<8xf32>) -> tensor<8xf32> {
  %three = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %a = "nn.add"(%x, %three) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %r = "nn.clamp"(%a) {max = 6.0 : f32, min = 0.0 : f32} : (tensor<8xf32>) -> tensor<8xf32>
  %y = "nn.mul"(%x, %r) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @gelu_by_erf(
// CHECK: "nn.gelu"(%arg0) :
func.func @gelu_by_erf(%x: tensor<8xf32>) -> tensor<8xf32> {
  %root = "nn.constant"() {value = dense<1.4142135> : tensor<f32>} : () -> tensor<f32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %half = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %d = "nn.div"(%x, %root) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %e = "nn.erf"(%d) : (tensor<8xf32>) -> tensor<8xf32>
  %a = "nn.add"(%one, %e) : (tensor<f32>, tensor<8xf32>) -> tensor<8xf32>
  %m = "nn.mul"(%x, %a) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  %y = "nn.mul"(%m, %half) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @gelu_by_erfc(
// CHECK: "nn.gelu"(%arg0) :
func.func @gelu_by_erfc(%x: tensor<8xf32>) -> tensor<8xf32> {
  %root = "nn.constant"() {value = dense<0.70710677> : tensor<f32>} : () -> tensor<f32>
  %half = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %h = "nn.mul"(%half, %x) : (tensor<f32>, tensor<8xf32>) -> tensor<8xf32>
  %n = "nn.neg"(%x) : (tensor<8xf32>) -> tensor<8xf32>
  %d = "nn.mul"(%n, %root) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %e = "nn.erfc"(%d) : (tensor<8xf32>) -> tensor<8xf32>
  %y = "nn.mul"(%h, %e) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @gelu_by_tanh(
// CHECK: "nn.gelu"(%arg0) {approximate = true}
func.func @gelu_by_tanh(%x: tensor<8xf32>) -> tensor<8xf32> {
  %three = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %cubic = "nn.constant"() {value = dense<0.044715> : tensor<f32>} : () -> tensor<f32>
  %root = "nn.constant"() {value = dense<0.7978846> : tensor<f32>} : () -> tensor<f32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %half = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pow"(%x, %three) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %c = "nn.mul"(%cubic, %p) : (tensor<f32>, tensor<8xf32>) -> tensor<8xf32>
  %s = "nn.add"(%x, %c) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  %u = "nn.mul"(%root, %s) : (tensor<f32>, tensor<8xf32>) -> tensor<8xf32>
  %t = "nn.tanh"(%u) : (tensor<8xf32>) -> tensor<8xf32>
  %a = "nn.add"(%one, %t) : (tensor<f32>, tensor<8xf32>) -> tensor<8xf32>
  %h = "nn.mul"(%half, %x) : (tensor<f32>, tensor<8xf32>) -> tensor<8xf32>
  %y = "nn.mul"(%h, %a) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @leaky_relu_by_max(
// CHECK: "nn.leaky_relu"(%arg0) {alpha = 0.25 : f32}
func.func @leaky_relu_by_max(%x: tensor<8xf32>) -> tensor<8xf32> {
  %k = "nn.constant"() {value = dense<0.25> : tensor<f32>} : () -> tensor<f32>
  %m = "nn.mul"(%x, %k) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = "nn.max"(%m, %x) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @leaky_relu_by_select(
// CHECK: "nn.leaky_relu"(%arg0) {alpha = 2.0 : f32}
func.func @leaky_relu_by_select(%x: tensor<8xf32>) -> tensor<8xf32> {
  %k = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %c = "nn.less"(%x, %zero) : (tensor<8xf32>, tensor<f32>) -> tensor<8xi1>
  %m = "nn.mul"(%x, %k) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  %y = "nn.select"(%c, %m, %x) : (tensor<8xi1>, tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @prelu_by_two_relus(
// CHECK: dense<[0.25, 2.0]>
// CHECK: "nn.prelu"(%arg0, %{{[^,]*}})
func.func @prelu_by_two_relus(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %k = "nn.constant"() {value = dense<[-0.25, -2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %p = "nn.relu"(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %n = "nn.neg"(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %q = "nn.relu"(%n) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %m = "nn.mul"(%k, %q) : (tensor<2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = "nn.add"(%p, %m) : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// CHECK-LABEL: func.func @prelu_by_abs(
// CHECK: dense<[0.25, 2.0]>
// CHECK: "nn.prelu"(%arg0, %{{[^,]*}})
func.func @prelu_by_abs(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %k = "nn.constant"() {value = dense<[0.25, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %half = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.relu"(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %a = "nn.abs"(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %s = "nn.sub"(%x, %a) : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %m = "nn.mul"(%k, %s) : (tensor<2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %h = "nn.mul"(%m, %half) : (tensor<?x2xf32>, tensor<f32>) -> tensor<?x2xf32>
  %y = "nn.add"(%p, %h) : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
