#include "tests/unit/compiler/nn_case.h"

/* clang-format off */
static const Case partly_known[] = {
    {"add", "", "f32[?,1,3]; f32[4,?]", "f32[?,4,3]"},
    {"add", "", "f32[?,?,0]; f32[1,5,1]", "f32[?,5,0]"},
    {"select", "", "i1[2,1]; i8[?]; i8[]", "i8[2,?]"},
    {"less", "", "f16[?]; f16[3,1]", "i1[3,?]"},
    {"reshape", "", "f32[?,8,64]; sizes 0 -1 64", "f32[?,8,64]"},
    {"reshape", "", "f32[?,?,12]; sizes 0 0 3 -1", "f32[?,?,3,4]"},
    {"reshape", "", "f32[?,?,12]; sizes 0 -1 4", "f32[?,?,4]"},
    {"reshape", "", "f32[?,8]; i32[2] = -1 4", "f32[?,4]"},
    {"reshape", "", "f32[0,8]; i64[3] = 0 -1 2", "f32[0,4,2]"},
    {"reshape", "", "f32[0,8]; i64[2] = -1 5", "f32[0,5]"},
    {"reshape", "", "f32[2,3]; i32[1]", "f32[6]"},
    {"reshape", "", "f32[2,3]; i32[2]", "f32[?,?]"},
    {"broadcast", "", "f32[?,1]; sizes 0 5", "f32[?,5]"},
    {"broadcast", "", "f32[3,1]; i32[3]", "f32[?,3,?]"},
    {"tile", "", "f32[?,3]; sizes 0 2", "f32[?,6]"},
    {"concat", "axis = 1", "f32[?,2]; f32[5,3]", "f32[5,5]"},
    {"stack", "axis = 2", "f32[?,2]; f32[5,?]", "f32[5,2,2]"},
    {"split", "axis = 0, sizes = [2, -1]", "f32[?,3]", "f32[2,3]; f32[?,3]"},
    {"slice", "axes = [0, 1]", "f32[?,9]; i32[2] = 0 2; sizes 0 -3", "f32[?,4]"},
    {"pad", "", "f32[?,3]; i32[2,2] = 1 1 -1 4; f32[]", "f32[?,6]"},
    {"bitcast", "type = i32", "i8[3,?]", "i32[3]"},
    {"space_to_batch", "block = [2]", "f32[3,?,4]; i32[1,2]", "f32[6,?,4]"},
    {"range", "", "i32[] = 0; i32[]; i32[] = 1", "i32[?]"},
    {"gather", "axis = 2, batch_dims = 1", "f32[?,3,4,5]; i32[2,7]", "f32[2,3,7,5]"},
    {"one_hot", "axis = 0", "ui8[?]; i32[] = 4; f32[]; f32[]", "f32[4,?]"},
    {"top_k", "", "f32[2,?]; i32[] = 3", "f32[2,3]; i32[2,3]"},
    {"matmul", "transpose_a = true", "f32[?,1,3,4]; f32[5,?,6]", "f32[?,5,4,6]"},
    {"einsum", "equation = \"...ij, ...jk\"", "f32[?,1,2,3]; f32[5,3,4]", "f32[?,5,2,4]"},
    {"einsum", "equation = \"ba,Ca\"", "f32[2,3]; f32[4,1]", "f32[4,2]"},
    {"conv", "strides = [2, 2], padding = \"same\"", "f32[?,7,?,3]; f32[?,3,3,3]; f32[8]", "f32[?,4,?,8]"},
    {"max_pool", "window = [2], strides = [2], ceil_mode = true", "f32[1,5,1]", "f32[1,3,1]"},
    {"max_pool", "window = [2], strides = [2], pads = [1, 1], ceil_mode = true", "f32[1,5,1]", "f32[1,3,1]"},
};

/* `expected` is a part of the message. */
static const Case ill_formed[] = {
    {"add", "", "f32[2,3]; f32[4]", "cannot broadcast tensor<2x3xf32> with tensor<4xf32>"},
    {"add", "", "f32[2]; i32[2]", "one element type"},
    {"add", "", "i1[2]; i1[2]", "needs integers or floats"},
    {"exp", "", "i32[2]", "needs floats"},
    {"and", "", "f32[2]; f32[2]", "needs bools or integers"},
    {"select", "", "i32[2]; f32[2]; f32[2]", "needs bools"},
    {"shape", "type = f32", "f32[2]", "i32 or i64"},
    {"reshape", "", "f32[2,3]; i32[1] = 7", "cannot fit"},
    {"reshape", "", "f32[2,3]; i32[2] = 4 -1", "cannot fit"},
    {"reshape", "", "f32[2,3]; i32[2] = 0 -1", "cannot fit"},
    {"reshape", "", "f32[2,3]; i32[2] = -1 -1", "more than one"},
    {"reshape", "", "f32[2,3]; i32[2] = -2 -3", "at least 0, not -2"},
    {"reshape", "", "f32[2,3]; i32[?]", "known length"},
    {"reshape", "", "f32[2,3]; f32[1]", "i32 or i64"},
    {"reshape", "", "f32[?]; i64[2] = 4294967296 4294967296", "64 bits"},
    {"squeeze", "axes = [1]", "f32[1,3]", "not 1"},
    {"expand_dims", "axes = [3]", "f32[1,3]", "out of range"},
    {"reduce_sum", "axes = [1, 0]", "f32[1,3]", "ascend"},
    {"reduce_sum", "axes = [-1]", "f32[1,3]", "out of range"},
    {"transpose", "permutation = [0, 0]", "f32[1,3]", "each axis"},
    {"bitcast", "type = i32", "i8[3]", "last axis of size 4"},
    {"broadcast", "", "f32[3]; i32[1] = 1", "cannot broadcast"},
    {"tile", "", "f32[3]; i64[1] = 4611686018427387904", "64 bits"},
    {"concat", "axis = 0", "f32[2,3]; f32[2,4]", "cannot join"},
    {"concat", "axis = 4294967296", "f32[2,3]", "out of range"},
    {"split", "axis = 0, sizes = [3]", "f32[4]", "add up to 3"},
    {"slice", "axes = [0], steps = [0]", "f32[4]; i32[1]; i32[1]", "none of them 0"},
    {"update_slice", "", "f32[4]; f32[5]; i32[1]", "cannot fit"},
    {"pad", "mode = \"reflect\"", "f32[3]; i32[1,2] = 3 0; f32[]", "from 0 to 2, not 3"},
    {"pad", "mode = \"wrap\"", "f32[0]; i32[1,2] = 1 0; f32[]", "from 0 to 0"},
    {"pad", "", "f32[3]; i32[1,2] = -2 -2; f32[]", "at least -1"},
    {"depth_to_space", "block_size = 2", "f32[1,2,2,6]", "multiple of 4"},
    {"space_to_depth", "block_size = 0", "f32[1,2,2,6]", "from 1"},
    {"batch_to_space", "block = [2]", "f32[2,1,1]; i32[1,2] = 2 1", "crops"},
    {"range", "", "i32[] = 0; i32[] = 5; i32[] = 0", "step of 0"},
    {"range", "", "f32[] = 0; f32[] = nan; f32[] = 1", "too many"},
    {"gather", "axis = 0, batch_dims = 1", "f32[2,3]; i32[2]", "batch_dims"},
    {"gather_nd", "", "f32[2,3]; i32[4,3]", "at most 2"},
    {"scatter_nd", "", "f32[2,3]; i32[4,1]; f32[4,2]", "updates of type tensor<4x3xf32>"},
    {"arg_max", "axis = 0", "f32[0]", "at least 1"},
    {"batch_norm", "axis = 0, epsilon = 1.0 : f32", "f32[?]; f32[2]; f32[2]; f32[3]; f32[2]", "a mean"},
    {"matmul", "", "f32[2,3]; f32[4,5]", "inner sizes are 3 and 4"},
    {"dense", "", "f32[3]; f32[4,3]; f32[3]", "a bias"},
    {"einsum", "equation = \"ij\"", "f32[2,3]; f32[3]", "a term for each"},
    {"einsum", "equation = \"ij,j\"", "f32[2,3]", "cannot read \",j\""},
    {"einsum", "equation = \"i\"", "f32[2,3]", "1 labels"},
    {"einsum", "equation = \"ii\"", "f32[1,3]", "another size"},
    {"einsum", "equation = \"ij->k\"", "f32[2,3]", "no input"},
    {"einsum", "equation = \"ij->ii\"", "f32[2,3]", "twice"},
    {"conv", "groups = 2", "f32[1,5,3]; f32[4,2,3]; f32[4]", "6 channels"},
    {"conv", "groups = 3", "f32[1,5,3]; f32[4,2,1]; f32[4]", "multiple of 3"},
    {"conv", "groups = 0", "f32[1,5,3]; f32[4,2,3]; f32[4]", "groups"},
    {"conv", "strides = [0]", "f32[1,5,3]; f32[4,2,3]; f32[4]", "strides from 1"},
    {"conv", "pads = [1]", "f32[1,5,3]; f32[4,2,3]; f32[4]", "2 pads"},
    {"conv", "dilations = [9]", "f32[1,5,3]; f32[4,2,3]; f32[4]", "window of 10"},
    {"conv_transpose", "", "f32[1,5,3]; f32[4,2,3]; f32[4]; i32[1] = 9", "image of size 8"},
    {"max_pool", "window = [2, 2]", "f32[1,5,3]", "1 known window sizes"},
};
/* clang-format on */

static void keeps_all_that_is_known(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(partly_known); i++) {
        Bench *bench = bench_open(&partly_known[i]);
        Value **result = bench->op->results;
        for (Text rest = text_of(partly_known[i].expected), part; text_split(&rest, ';', &part); result++)
            if ((*result)->type != read_operand(bench, part).declared)
                FAIL_CASE(bench, "gives %s %s", (*result)->type->text, bench_error(bench));
        bench_close(bench);
    }
}

static void says_what_is_ill_formed(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ill_formed); i++) {
        Bench *bench = bench_open(&ill_formed[i]);
        if (!strstr(bench_error(bench), ill_formed[i].expected))
            FAIL_CASE(bench, "says \"%s\"", bench_error(bench));
        bench_close(bench);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_all_that_is_known),
                                       cmocka_unit_test(says_what_is_ill_formed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
