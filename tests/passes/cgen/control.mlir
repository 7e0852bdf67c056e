// RUN: smelt compile %s --pipeline nn-to-cgen-pipeline --target mlir -o -
// The loop swaps two values, so one is set aside before the other takes its place.
// CHECK: "cgen.global"() {offsets = [0]
// CHECK: "cgen.while"
// CHECK: "cgen.if"
// CHECK: %[[SAVED:.*]] = "cgen.copy"
// CHECK-NEXT: "cgen.yield"({{.*}}%[[SAVED]]
// CHECK: "cgen.store"
"nn.global"() {sym_name = "total", value = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>} : () -> ()
func.func @main(%x: tensor<3xf32>, %y: tensor<3xf32>, %rounds: tensor<i32>)
    -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %zero = "nn.constant"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %two = "nn.constant"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %minus_x = "nn.neg"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %minus_y = "nn.neg"(%y) : (tensor<3xf32>) -> tensor<3xf32>
  %count, %p, %q, %r = "nn.while"(%zero, %x, %y, %minus_x) ({
  ^bb0(%i: tensor<i32>, %a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>):
    %next = "nn.add"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %more = "nn.less_equal"(%next, %rounds) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "nn.yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>):
    %early = "nn.less"(%i, %two) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %d = "nn.if"(%early) ({
      %sum = "nn.sub"(%c, %minus_y) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
      "nn.yield"(%sum) : (tensor<3xf32>) -> ()
    }, {
      %product = "nn.mul"(%c, %a) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
      "nn.yield"(%product) : (tensor<3xf32>) -> ()
    }) : (tensor<i1>) -> tensor<3xf32>
    %next = "nn.add"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "nn.yield"(%next, %b, %a, %d) : (tensor<i32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> ()
  }) : (tensor<i32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<i32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>)
  %old = "nn.load"() {global = @total} : () -> tensor<3xf32>
  %new = "nn.add"(%old, %r) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  "nn.store"(%new) {global = @total} : (tensor<3xf32>) -> ()
  return %p, %q, %new, %new, %x : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
}
