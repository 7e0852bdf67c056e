/* tosa-to-nn: gives each op to the lowering of its row. nn's shape rules do the checking. */
#include "compiler/ir/outline.h"
#include "compiler/tosa/dialect.h"
#include "compiler/tosa/to_nn/lowerings.h"
#include "compiler/tosa/tosa.h"

static const struct {
    NodeLowering *lower;
    int variant;
} rows[TOSA_OP_COUNT] = {
#define TOSA_OP(id, name, operands, lowering, variant) [TOSA_##id] = {lowering, variant},
#define TOSA_OTHER(...)
#include "compiler/tosa/ops.def"
};

static Lowering find_lowering(const Op *op);

static const Conversion conversion = {
    .dialect = "tosa", .goal = "converted from TOSA", .find = find_lowering};

bool tosa_attr_is(const Op *op, const char *name, const char *choice)
{
    const Attr *attr = op_attr(op, name);
    if (!attr || (attr->kind != ATTR_OPAQUE && attr->kind != ATTR_STRING))
        return false;
    const char *bracket = strchr(attr->text.data, '<'), *word = bracket ? bracket + 1 : attr->text.data;
    return text_is((Text){word, strcspn(word, ">")}, choice);
}

static bool check_types(Context *context, const Op *op, Values values)
{
    for (int i = 0; i < values.count; i++) {
        const Type *type = values.items[i]->type;
        if (type->element == ELEMENT_OPAQUE || type->quantization || type->shape.rank == UNRANKED)
            return refuse(context, op, "%s is not a ranked tensor of plain numbers", type->text);
    }
    return true;
}

static bool lower_row(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    TosaOp code = tosa_code(op);
    if (code != TOSA_CONST_SHAPE &&
        !(check_types(context, op, op_operands(op)) && check_types(context, op, op_results(op))))
        return false;
    if (tosa_attr_is(op, "nan_mode", "IGNORE") && op->operand_count && type_is_float(op->operands[0]->type))
        return refuse(context, op, "nan_mode IGNORE is not supported");
    Node node = {.op = op,
                 .context = context,
                 .inputs = op->operands,
                 .input_count = op->operand_count,
                 .results = results,
                 .variant = rows[code].variant};
    results[0] = rows[code].lower(b, &node);
    if (!results[0] || failed(context))
        return false;
    const Type *declared = op->results[0]->type;
    return code == TOSA_CONST_SHAPE || type_compatible(results[0]->type, declared) ||
           op_error(context, op, "gives %s, not %s", results[0]->type->text, declared->text);
}

static bool convert_region(Context *context, const Op *op, Block *region)
{
    if (tosa_code(region->last) != TOSA_YIELD)
        return op_error(context, op, "must end each region with a tosa.yield");
    replace_terminator(context, region, &nn_ops[NN_YIELD]);
    convert_block(context, region, &conversion);
    return !failed(context) && check_types(context, op, op_operands(region->last));
}

static bool finish_control(Builder *b, Op *op, Values operands, Value **results)
{
    Op *control = build_begin(b, &nn_ops[tosa_code(op) == TOSA_COND_IF ? NN_IF : NN_WHILE], operands,
                              NO_ATTRS, op->result_count, op->region_count);
    take_regions(control, op);
    build_finish(b, control);
    for (int i = 0; i < op->result_count; i++)
        results[i] = control->results[i];
    return true;
}

/* nn's branches use the values around them. */
static bool lower_cond_if(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    if (!check_types(context, op, op_operands(op)))
        return false;
    for (int i = 0; i < op->region_count; i++) {
        Block *region = op->regions[i];
        if (region->argument_count != op->operand_count - 1)
            return op_error(context, op,
                            "needs an argument in each region for each operand but the condition");
        for (int k = region->argument_count - 1; k >= 0; k--) {
            value_replace_uses(context, region->arguments[k], op->operands[k + 1]);
            block_remove_argument(context, region, k);
        }
        if (!convert_region(context, op, region))
            return false;
    }
    return finish_control(b, op, VALUES(nn_to_scalar(b, op->operands[0])), results);
}

static bool lower_while_loop(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    if (!convert_region(context, op, op->regions[0]) || !convert_region(context, op, op->regions[1]))
        return false;
    Op *test = op->regions[0]->last;
    Builder inner = builder_before(context, test);
    if (test->operand_count == 1)
        op_set_operand(context, test, 0, nn_to_scalar(&inner, test->operands[0]));
    return finish_control(b, op, op_operands(op), results);
}

static Lowering find_lowering(const Op *op)
{
    TosaOp code = tosa_code(op);
    if (code == TOSA_COND_IF || code == TOSA_WHILE_LOOP)
        return code == TOSA_COND_IF ? lower_cond_if : lower_while_loop;
    return rows[code].lower ? lower_row : NULL;
}

static void run(const PassContext *pass, Op *module)
{
    convert_module(pass->context, module, &conversion);
}

const Pass tosa_to_nn_pass = {
    .name = "tosa-to-nn",
    .summary = "Convert TOSA ops to nn",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
