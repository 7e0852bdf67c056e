// RUN: smelt compile %s --all-signatures --pipeline 'unroll-loops,infer-shapes' --check-each --target mlir -o -
// CHECK-LABEL: func.func @known{{.*}} -> tensor<8xf32>
// CHECK-NOT: nn.while
func.func @known(%x: tensor<2xf32>) -> tensor<?xf32> {
  %yes = "nn.constant"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %no = "nn.constant"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  %p, %q, %y = "nn.while"(%yes, %yes, %x) ({
  ^bb0(%now: tensor<i1>, %next: tensor<i1>, %a: tensor<?xf32>):
    "nn.yield"(%now) : (tensor<i1>) -> ()
  }, {
  ^bb0(%now: tensor<i1>, %next: tensor<i1>, %a: tensor<?xf32>):
    %b = "nn.concat"(%a, %a) {axis = 0} : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    "nn.yield"(%next, %no, %b) : (tensor<i1>, tensor<i1>, tensor<?xf32>) -> ()
  }) : (tensor<i1>, tensor<i1>, tensor<2xf32>) -> (tensor<i1>, tensor<i1>, tensor<?xf32>)
  return %y : tensor<?xf32>
}

// The second test depends on an input, so the first round is taken back.
// CHECK-LABEL: func.func @unknown
// CHECK-NOT: nn.concat
// CHECK: nn.while
func.func @unknown(%x: tensor<2xf32>, %twice: tensor<i1>) -> tensor<?xf32> {
  %yes = "nn.constant"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %no = "nn.constant"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  %p, %q, %y = "nn.while"(%yes, %twice, %x) ({
  ^bb0(%now: tensor<i1>, %next: tensor<i1>, %a: tensor<?xf32>):
    "nn.yield"(%now) : (tensor<i1>) -> ()
  }, {
  ^bb0(%now: tensor<i1>, %next: tensor<i1>, %a: tensor<?xf32>):
    %b = "nn.concat"(%a, %a) {axis = 0} : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    "nn.yield"(%next, %no, %b) : (tensor<i1>, tensor<i1>, tensor<?xf32>) -> ()
  }) : (tensor<i1>, tensor<i1>, tensor<2xf32>) -> (tensor<i1>, tensor<i1>, tensor<?xf32>)
  return %y : tensor<?xf32>
}
