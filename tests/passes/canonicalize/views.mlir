// RUN: smelt compile %s --all-signatures --pipeline 'canonicalize,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @there_and_back(
// CHECK: "nn.exp"(%arg0)
func.func @there_and_back(%x: tensor<?x?x3xf32>) -> tensor<?x?x3xf32> {
  %e = "nn.expand_dims"(%x) {axes = [1]} : (tensor<?x?x3xf32>) -> tensor<?x1x?x3xf32>
  %s = "nn.squeeze"(%e) {axes = [1]} : (tensor<?x1x?x3xf32>) -> tensor<?x?x3xf32>
  %y = "nn.exp"(%s) : (tensor<?x?x3xf32>) -> tensor<?x?x3xf32>
  return %y : tensor<?x?x3xf32>
}

// CHECK-LABEL: func.func @run_of_views(
// CHECK: dense<[-1, 6, 1]>
// CHECK: "nn.reshape"(%arg0, %{{[^,]*}})
func.func @run_of_views(%x: tensor<?x2x3xf32>) -> tensor<?x6x1xf32> {
  %s = "nn.constant"() {value = dense<[-1, 6]> : tensor<2xi32>} : () -> tensor<2xi32>
  %r = "nn.reshape"(%x, %s) : (tensor<?x2x3xf32>, tensor<2xi32>) -> tensor<?x6xf32>
  %y = "nn.expand_dims"(%r) {axes = [2]} : (tensor<?x6xf32>) -> tensor<?x6x1xf32>
  return %y : tensor<?x6x1xf32>
}

// CHECK-LABEL: func.func @reshape_adds_unit_axes(
// CHECK: "nn.expand_dims"(%arg0) {axes = [1, 3]}
func.func @reshape_adds_unit_axes(%x: tensor<?x3xf32>) -> tensor<?x1x3x1xf32> {
  %s = "nn.constant"() {value = dense<[-1, 1, 3, 1]> : tensor<4xi32>} : () -> tensor<4xi32>
  %y = "nn.reshape"(%x, %s) : (tensor<?x3xf32>, tensor<4xi32>) -> tensor<?x1x3x1xf32>
  return %y : tensor<?x1x3x1xf32>
}

// CHECK-LABEL: func.func @one_unknown_size(
// CHECK: dense<[-1, 6]>
// CHECK: "nn.reshape"(%arg0, %{{[^,]*}})
func.func @one_unknown_size(%x: tensor<?x2x3xf32>) -> tensor<?x6xf32> {
  %s = "nn.shape"(%x) : (tensor<?x2x3xf32>) -> tensor<3xi32>
  %zero = "nn.constant"() {value = dense<[0]> : tensor<1xi32>} : () -> tensor<1xi32>
  %one = "nn.constant"() {value = dense<[1]> : tensor<1xi32>} : () -> tensor<1xi32>
  %six = "nn.constant"() {value = dense<[6]> : tensor<1xi32>} : () -> tensor<1xi32>
  %batch = "nn.slice"(%s, %zero, %one) {axes = [0]}
      : (tensor<3xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  %sizes = "nn.concat"(%batch, %six) {axis = 0} : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %y = "nn.reshape"(%x, %sizes) : (tensor<?x2x3xf32>, tensor<2xi32>) -> tensor<?x6xf32>
  return %y : tensor<?x6xf32>
}

// CHECK-LABEL: func.func @transpose_of_unit_axes(
// CHECK: dense<[-1, 3, 1]>
// CHECK: "nn.reshape"(%arg0, %{{[^,]*}})
func.func @transpose_of_unit_axes(%x: tensor<?x1x3xf32>) -> tensor<?x3x1xf32> {
  %y = "nn.transpose"(%x) {permutation = [0, 2, 1]} : (tensor<?x1x3xf32>) -> tensor<?x3x1xf32>
  return %y : tensor<?x3x1xf32>
}

// CHECK-LABEL: func.func @reduction_keeps_axes(
// CHECK: "nn.reduce_mean"(%arg0) {axes = [1, 2], keep_dims = true}
func.func @reduction_keeps_axes(%x: tensor<?x2x4x3xf32>) -> tensor<?x1x1x3xf32> {
  %m = "nn.reduce_mean"(%x) {axes = [1, 2]} : (tensor<?x2x4x3xf32>) -> tensor<?x3xf32>
  %s = "nn.constant"() {value = dense<[-1, 1, 1, 3]> : tensor<4xi32>} : () -> tensor<4xi32>
  %y = "nn.reshape"(%m, %s) : (tensor<?x3xf32>, tensor<4xi32>) -> tensor<?x1x1x3xf32>
  return %y : tensor<?x1x1x3xf32>
}

// CHECK-LABEL: func.func @reduction_of_squeeze(
// CHECK: "nn.reduce_max"(%arg0) {axes = [1, 2]}
func.func @reduction_of_squeeze(%x: tensor<?x1x4x3xf32>) -> tensor<?x3xf32> {
  %s = "nn.squeeze"(%x) {axes = [1]} : (tensor<?x1x4x3xf32>) -> tensor<?x4x3xf32>
  %y = "nn.reduce_max"(%s) {axes = [1]} : (tensor<?x4x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @reduction_of_unit_axis(
// CHECK: "nn.squeeze"(%arg0) {axes = [1]}
func.func @reduction_of_unit_axis(%x: tensor<2x1xf32>) -> tensor<2xf32> {
  %y = "nn.reduce_sum"(%x) {axes = [1]} : (tensor<2x1xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: func.func @sizes_from_the_earliest_tensor(
// CHECK: %[[E:.*]] = "nn.exp"(%arg0)
// CHECK: %[[S:.*]] = "nn.shape"(%arg0)
// CHECK: %[[L:.*]] = "nn.slice"(%[[S]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: dense<[2, 3]>
// CHECK: %[[SIZES:.*]] = "nn.concat"(%[[L]], %{{[^,]*}})
// CHECK: "nn.reshape"(%[[E]], %[[SIZES]])
func.func @sizes_from_the_earliest_tensor(%x: tensor<?x?x6xf32>) -> tensor<?x?x2x3xf32> {
  %e = "nn.exp"(%x) : (tensor<?x?x6xf32>) -> tensor<?x?x6xf32>
  %s = "nn.shape"(%e) : (tensor<?x?x6xf32>) -> tensor<3xi32>
  %zero = "nn.constant"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %two = "nn.constant"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %three = "nn.constant"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %rows = "nn.gather"(%s, %zero) {axis = 0} : (tensor<3xi32>, tensor<i32>) -> tensor<i32>
  %columns = "nn.gather"(%s, %one) {axis = 0} : (tensor<3xi32>, tensor<i32>) -> tensor<i32>
  %sizes = "nn.stack"(%rows, %columns, %two, %three) {axis = 0}
      : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<4xi32>
  %y = "nn.reshape"(%e, %sizes) : (tensor<?x?x6xf32>, tensor<4xi32>) -> tensor<?x?x2x3xf32>
  return %y : tensor<?x?x2x3xf32>
}

// CHECK-LABEL: func.func @sizes_computed_together(
// CHECK: %[[S:.*]] = "nn.shape"(%arg0)
// CHECK: %[[L:.*]] = "nn.slice"(%[[S]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: dense<[2, 3]>
// CHECK: "nn.mul"(%[[L]], %{{[^,]*}})
func.func @sizes_computed_together(%x: tensor<?x?x3xf32>) -> tensor<2xi32> {
  %s = "nn.shape"(%x) : (tensor<?x?x3xf32>) -> tensor<3xi32>
  %zero = "nn.constant"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %two = "nn.constant"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %three = "nn.constant"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %rows = "nn.gather"(%s, %zero) {axis = 0} : (tensor<3xi32>, tensor<i32>) -> tensor<i32>
  %columns = "nn.gather"(%s, %one) {axis = 0} : (tensor<3xi32>, tensor<i32>) -> tensor<i32>
  %a = "nn.mul"(%rows, %two) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %b = "nn.mul"(%columns, %three) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %y = "nn.stack"(%a, %b) {axis = 0} : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: func.func @sizes_computed_differently(
// CHECK: %[[A:.*]] = "nn.mul"(%arg0, %{{[^,]*}})
// CHECK: %[[B:.*]] = "nn.add"(%arg1, %{{[^,]*}})
// CHECK: "nn.stack"(%[[A]], %[[B]])
func.func @sizes_computed_differently(%p: tensor<i32>, %q: tensor<i32>) -> tensor<2xi32> {
  %two = "nn.constant"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %a = "nn.mul"(%p, %two) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %b = "nn.add"(%q, %two) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %y = "nn.stack"(%a, %b) {axis = 0} : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// CHECK-LABEL: func.func @two_unknown_sizes(
// CHECK: "nn.reshape"(%arg0, %arg1)
func.func @two_unknown_sizes(%x: tensor<?x?xf32>, %sizes: tensor<2xi32>) -> tensor<?x?xf32> {
  %y = "nn.reshape"(%x, %sizes) : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// Beside a size of 0, a -1 could stand for anything.
// CHECK-LABEL: func.func @empty_result(
// CHECK: "nn.transpose"(%arg0)
func.func @empty_result(%x: tensor<?x0xf32>) -> tensor<0x?xf32> {
  %y = "nn.transpose"(%x) {permutation = [1, 0]} : (tensor<?x0xf32>) -> tensor<0x?xf32>
  return %y : tensor<0x?xf32>
}

// CHECK-LABEL: func.func @equal_sizes_still_move(
// CHECK: "nn.transpose"(%arg0)
func.func @equal_sizes_still_move(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %y = "nn.transpose"(%x) {permutation = [1, 0]} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}
