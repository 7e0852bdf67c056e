// RUN: smelt compile %s --all-signatures --pipeline 'canonicalize,constant-fold' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @transposes(
// CHECK: "nn.transpose"(%arg0) {permutation = [1, 0, 2]}
func.func @transposes(%x: tensor<2x3x4xf32>) -> tensor<3x2x4xf32> {
  %a = "nn.transpose"(%x) {permutation = [1, 2, 0]} : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32>
  %y = "nn.transpose"(%a) {permutation = [0, 2, 1]} : (tensor<3x4x2xf32>) -> tensor<3x2x4xf32>
  return %y : tensor<3x2x4xf32>
}

// CHECK-LABEL: func.func @nothing_moves(
// CHECK: "nn.exp"(%arg0)
func.func @nothing_moves(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %zeros = "nn.constant"() {value = dense<[0, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %ends = "nn.constant"() {value = dense<[2147483647, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %ones = "nn.constant"() {value = dense<[1, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %pads = "nn.constant"() {value = dense<0> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %fill = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.slice"(%x, %zeros, %ends) {axes = [0, 1]}
      : (tensor<?x3xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x3xf32>
  %t = "nn.tile"(%s, %ones) : (tensor<?x3xf32>, tensor<2xi32>) -> tensor<?x3xf32>
  %p = "nn.pad"(%t, %pads, %fill) : (tensor<?x3xf32>, tensor<2x2xi32>, tensor<f32>) -> tensor<?x3xf32>
  %c = "nn.concat"(%p) {axis = 1} : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %y = "nn.exp"(%c) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @slices(
// CHECK: dense<[3, 1]>
// CHECK: dense<[7, 3]>
// CHECK: "nn.slice"(%arg0, %{{[^,]*}}, %{{[^,]*}}) {axes = [0, 1]}
func.func @slices(%x: tensor<9x4xf32>) -> tensor<4x2xf32> {
  %a = "nn.constant"() {value = dense<[2]> : tensor<1xi32>} : () -> tensor<1xi32>
  %b = "nn.constant"() {value = dense<[7]> : tensor<1xi32>} : () -> tensor<1xi32>
  %c = "nn.constant"() {value = dense<[1, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %d = "nn.constant"() {value = dense<[100, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %s = "nn.slice"(%x, %a, %b) {axes = [0]}
      : (tensor<9x4xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<5x4xf32>
  %y = "nn.slice"(%s, %c, %d) {axes = [0, 1]}
      : (tensor<5x4xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}

// CHECK-LABEL: func.func @slices_from_the_end(
// CHECK: %[[S:.*]] = "nn.slice"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.slice"(%[[S]], %{{[^,]*}}, %{{[^,]*}})
func.func @slices_from_the_end(%x: tensor<?xf32>) -> tensor<?xf32> {
  %one = "nn.constant"() {value = dense<[1]> : tensor<1xi32>} : () -> tensor<1xi32>
  %last = "nn.constant"() {value = dense<[-1]> : tensor<1xi32>} : () -> tensor<1xi32>
  %s = "nn.slice"(%x, %one, %last) {axes = [0]}
      : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  %y = "nn.slice"(%s, %one, %last) {axes = [0]}
      : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func.func @slice_may_cut(
// CHECK: "nn.slice"(%arg0, %{{[^,]*}}, %{{[^,]*}})
func.func @slice_may_cut(%x: tensor<?xf32>) -> tensor<?xf32> {
  %zero = "nn.constant"() {value = dense<[0]> : tensor<1xi32>} : () -> tensor<1xi32>
  %end = "nn.constant"() {value = dense<[1000]> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = "nn.slice"(%x, %zero, %end) {axes = [0]}
      : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func.func @slice_takes_whole_parts(
// CHECK: "nn.concat"(%arg1, %arg2)
func.func @slice_takes_whole_parts(%a: tensor<1xf32>, %b: tensor<2xf32>, %c: tensor<3xf32>, %d: tensor<4xf32>) -> tensor<5xf32> {
  %one = "nn.constant"() {value = dense<[1]> : tensor<1xi32>} : () -> tensor<1xi32>
  %six = "nn.constant"() {value = dense<[6]> : tensor<1xi32>} : () -> tensor<1xi32>
  %j = "nn.concat"(%a, %b, %c, %d) {axis = 0}
      : (tensor<1xf32>, tensor<2xf32>, tensor<3xf32>, tensor<4xf32>) -> tensor<10xf32>
  %y = "nn.slice"(%j, %one, %six) {axes = [0]}
      : (tensor<10xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// CHECK-LABEL: func.func @slice_cuts_a_part(
// CHECK: %[[J:.*]] = "nn.concat"(%arg0, %arg1, %arg2)
// CHECK: "nn.slice"(%[[J]], %{{[^,]*}}, %{{[^,]*}})
func.func @slice_cuts_a_part(%a: tensor<1xf32>, %b: tensor<2xf32>, %c: tensor<3xf32>) -> tensor<4xf32> {
  %one = "nn.constant"() {value = dense<[1]> : tensor<1xi32>} : () -> tensor<1xi32>
  %five = "nn.constant"() {value = dense<[5]> : tensor<1xi32>} : () -> tensor<1xi32>
  %j = "nn.concat"(%a, %b, %c) {axis = 0} : (tensor<1xf32>, tensor<2xf32>, tensor<3xf32>) -> tensor<6xf32>
  %y = "nn.slice"(%j, %one, %five) {axes = [0]}
      : (tensor<6xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func.func @unstack_and_stack(
// CHECK: "nn.exp"(%arg0)
func.func @unstack_and_stack(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %a, %b = "nn.split"(%x) {axis = 1} : (tensor<3x2xf32>) -> (tensor<3x1xf32>, tensor<3x1xf32>)
  %p = "nn.squeeze"(%a) {axes = [1]} : (tensor<3x1xf32>) -> tensor<3xf32>
  %q = "nn.squeeze"(%b) {axes = [1]} : (tensor<3x1xf32>) -> tensor<3xf32>
  %s = "nn.stack"(%p, %q) {axis = 1} : (tensor<3xf32>, tensor<3xf32>) -> tensor<3x2xf32>
  %y = "nn.exp"(%s) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @parts_change_places(
// CHECK: "nn.split"(%arg0)
// CHECK: "nn.concat"(%{{[^,]*}}, %{{[^,]*}})
func.func @parts_change_places(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %a, %b = "nn.split"(%x) {axis = 1} : (tensor<3x2xf32>) -> (tensor<3x1xf32>, tensor<3x1xf32>)
  %y = "nn.concat"(%b, %a) {axis = 1} : (tensor<3x1xf32>, tensor<3x1xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @one_part_is_used(
// CHECK: dense<1>
// CHECK: dense<4>
// CHECK: "nn.slice"(%arg0, %{{[^,]*}}, %{{[^,]*}})
func.func @one_part_is_used(%x: tensor<6xf32>) -> tensor<3xf32> {
  %a, %b, %c = "nn.split"(%x) {axis = 0, sizes = [1, 3, 2]}
      : (tensor<6xf32>) -> (tensor<1xf32>, tensor<3xf32>, tensor<2xf32>)
  return %b : tensor<3xf32>
}
