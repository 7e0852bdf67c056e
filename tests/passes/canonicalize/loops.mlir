// RUN: smelt compile %s --pipeline canonicalize,cse -o -

"nn.global"() {sym_name = "state", value = dense<1.0> : tensor<f32>} : () -> ()

// The twin counter, the invariant and the value that only feeds itself go. The one that is stored stays, and
// the loads on either side of the store are not merged.
// CHECK-LABEL: func.func @main(
// CHECK: "nn.load"
// CHECK: "nn.while"(%{{[^,]*}}, %arg0) (
// CHECK-NOT: nn.sin
// CHECK: "nn.mul"(%{{.*}}, %arg0)
// CHECK-NEXT: "nn.store"
// CHECK: "nn.load"
func.func @main(%x: tensor<f32>, %n: tensor<i32>) -> (tensor<i32>, tensor<f32>, tensor<f32>) {
  %zero = "nn.constant"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %before = "nn.load"() {global = @state} : () -> tensor<f32>
  %r:5 = "nn.while"(%zero, %zero, %x, %x, %x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<f32>, %d: tensor<f32>, %e: tensor<f32>):
    %go = "nn.less"(%a, %n) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "nn.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %twin: tensor<i32>, %same: tensor<f32>, %dead: tensor<f32>, %stored: tensor<f32>):
    %i1 = "nn.add"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %twin1 = "nn.add"(%twin, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %dead1 = "nn.sin"(%dead) : (tensor<f32>) -> tensor<f32>
    %stored1 = "nn.mul"(%stored, %same) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "nn.store"(%stored1) {global = @state} : (tensor<f32>) -> ()
    "nn.yield"(%i1, %twin1, %same, %dead1, %stored1) : (tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>) -> ()
  }) : (tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>)
  %after = "nn.load"() {global = @state} : () -> tensor<f32>
  return %r#1, %before, %after : tensor<i32>, tensor<f32>, tensor<f32>
}
