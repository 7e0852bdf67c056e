// RUN: smelt compile %s --pipeline 'propagate-layout,constant-fold' --check-each -o -

// All sizes are equal, so only the attributes and --check-each tell the axes apart.
// CHECK-LABEL: @between_two_pools
// CHECK-NOT: nn.transpose
// CHECK: dense<{{\[\[\[\[}}1.0, 2.0, 3.0]]]]> : tensor<1x1x1x3xf32>
// CHECK: "nn.concat"{{.*}}axis = 3
// CHECK: "nn.slice"{{.*}}axes = [2, 3], steps = [1, 2]
// CHECK-NOT: nn.transpose
func.func @between_two_pools(%x: tensor<?x3x3x3xf32>) -> tensor<?x3x2x3xf32> {
  %a = "nn.max_pool"(%x) {window = [1, 1]} : (tensor<?x3x3x3xf32>) -> tensor<?x3x3x3xf32>
  %t = "nn.transpose"(%a) {permutation = [0, 3, 1, 2]} : (tensor<?x3x3x3xf32>) -> tensor<?x3x3x3xf32>
  %c = "nn.constant"() {value = dense<[[[1.0]], [[2.0]], [[3.0]]]> : tensor<3x1x1xf32>} : () -> tensor<3x1x1xf32>
  %d = "nn.sub"(%c, %t) : (tensor<3x1x1xf32>, tensor<?x3x3x3xf32>) -> tensor<?x3x3x3xf32>
  %j = "nn.concat"(%d, %t) {axis = 1} : (tensor<?x3x3x3xf32>, tensor<?x3x3x3xf32>) -> tensor<?x6x3x3xf32>
  %starts = "nn.constant"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %ends = "nn.constant"() {value = dense<[6, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %s = "nn.slice"(%j, %starts, %ends) {axes = [1, 3], steps = [2, 1]} : (tensor<?x6x3x3xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x3x3x2xf32>
  %u = "nn.transpose"(%s) {permutation = [0, 2, 3, 1]} : (tensor<?x3x3x2xf32>) -> tensor<?x3x2x3xf32>
  %y = "nn.max_pool"(%u) {window = [1, 1]} : (tensor<?x3x2x3xf32>) -> tensor<?x3x2x3xf32>
  return %y : tensor<?x3x2x3xf32>
}

// CHECK-LABEL: @flatten_into_weights
// CHECK-NOT: nn.transpose
// CHECK: dense<{{\[\[}}1.0, 4.0, 2.0, 5.0, 3.0, 6.0]]>
// CHECK-NOT: nn.transpose
func.func @flatten_into_weights(%x: tensor<?x3x2xf32>) -> tensor<?x1xf32> {
  %t = "nn.transpose"(%x) {permutation = [0, 2, 1]} : (tensor<?x3x2xf32>) -> tensor<?x2x3xf32>
  %r = "nn.relu"(%t) : (tensor<?x2x3xf32>) -> tensor<?x2x3xf32>
  %sizes = "nn.constant"() {value = dense<[-1, 6]> : tensor<2xi32>} : () -> tensor<2xi32>
  %f = "nn.reshape"(%r, %sizes) : (tensor<?x2x3xf32>, tensor<2xi32>) -> tensor<?x6xf32>
  %w = "nn.constant"() {value = dense<[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]> : tensor<1x6xf32>} : () -> tensor<1x6xf32>
  %y = "nn.matmul"(%f, %w) {transpose_b = true} : (tensor<?x6xf32>, tensor<1x6xf32>) -> tensor<?x1xf32>
  return %y : tensor<?x1xf32>
}

// Moving it would cost two transposes for one.
// CHECK-LABEL: @left_where_it_is_cheapest
// CHECK-NEXT: "nn.transpose"
// CHECK-NEXT: "nn.add"
// CHECK-NEXT: return
func.func @left_where_it_is_cheapest(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %t = "nn.transpose"(%a) {permutation = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %y = "nn.add"(%t, %b) : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// CHECK-LABEL: @softmax_stays_on_the_last_axis
// CHECK-NEXT: "nn.transpose"
// CHECK-NEXT: "nn.softmax"{{.*}}axis = 1
func.func @softmax_stays_on_the_last_axis(%a: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %t = "nn.transpose"(%a) {permutation = [1, 0]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %y = "nn.softmax"(%t) {axis = 1} : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
