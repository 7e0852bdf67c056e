/* Walking, and reading ops, attributes and values. */
#include "compiler/api/api.h"
#include "compiler/ir/defaults.h"
#include "compiler/ir/text.h"
#include "compiler/nn/known.h"

typedef VECTOR(SmeltIrOp *) OpHandles;

static void walk(SmeltIr *ir, const Op *root, OpHandles *handles)
{
    for (int i = 0; i < root->region_count; i++) {
        FOR_EACH_OP(op, root->regions[i]) {
            walk(ir, op, handles);
            PUSH(ir->context->arena, *handles, api_op_handle(ir, op));
        }
    }
}

SmeltIrOps smelt_ir_walk(SmeltIr *ir, SmeltIrOp *root)
{
    API_ENTER(ir, (SmeltIrOps){0});
    const Op *op = api_op(ir, root, "root");
    if (!op || !keep_going(ir->context))
        return (SmeltIrOps){0};
    OpHandles handles = {0};
    walk(ir, op, &handles);
    PUSH(ir->context->arena, handles, NULL); /* so that an empty list is no failure */
    return (SmeltIrOps){handles.items, handles.count - 1};
}

const char *smelt_ir_name(SmeltIr *ir, SmeltIrOp *op)
{
    API_ENTER(ir, NULL);
    const Op *own = api_op(ir, op, "op");
    return own ? own->info->name : NULL;
}

const char *smelt_ir_source(SmeltIr *ir, SmeltIrOp *op)
{
    API_ENTER(ir, NULL);
    const Op *own = api_op(ir, op, "op");
    return own ? own->source : NULL;
}

SmeltIrOp *smelt_ir_parent(SmeltIr *ir, SmeltIrOp *op)
{
    API_ENTER(ir, NULL);
    const Op *own = api_op(ir, op, "op");
    if (own && !own->block)
        api_error(ir, "a module has no parent");
    return own && own->block ? api_op_handle(ir, own->block->parent) : NULL;
}

SmeltIrValues smelt_ir_operands(SmeltIr *ir, SmeltIrOp *op)
{
    API_ENTER(ir, (SmeltIrValues){0});
    const Op *own = api_op(ir, op, "op");
    return own ? api_value_handles(ir, op_operands(own)) : (SmeltIrValues){0};
}

SmeltIrValues smelt_ir_results(SmeltIr *ir, SmeltIrOp *op)
{
    API_ENTER(ir, (SmeltIrValues){0});
    const Op *own = api_op(ir, op, "op");
    return own ? api_value_handles(ir, op_results(own)) : (SmeltIrValues){0};
}

SmeltIrValue *smelt_ir_operand(SmeltIr *ir, SmeltIrOp *op, size_t index)
{
    API_ENTER(ir, NULL);
    const Op *own = api_op(ir, op, "op");
    return own && api_index(ir, own, "operand", index, own->operand_count)
               ? api_value_handle(ir, own->operands[index])
               : NULL;
}

SmeltIrValue *smelt_ir_result(SmeltIr *ir, SmeltIrOp *op, size_t index)
{
    API_ENTER(ir, NULL);
    const Op *own = api_op(ir, op, "op");
    return own && api_index(ir, own, "result", index, own->result_count)
               ? api_value_handle(ir, own->results[index])
               : NULL;
}

const char *smelt_ir_attribute_name(SmeltIr *ir, SmeltIrOp *op, size_t index)
{
    API_ENTER(ir, NULL);
    const Op *own = api_op(ir, op, "op");
    return own && api_index(ir, own, "attribute", index, own->attributes.count)
               ? own->attributes.items[index].name
               : NULL;
}

/* `kinds` has a bit for each kind that will do. */
static const Attr *find_attribute(SmeltIr *ir, SmeltIrOp *op, const char *name, unsigned kinds,
                                  const char *wanted)
{
    const Op *own = api_op(ir, op, "op");
    if (!own || !api_given(ir, name, "attribute's name"))
        return NULL;
    const Attr *attr = op_attr_or_default(ir->context, own, name);
    if (!attr)
        op_error(ir->context, own, "has no attribute '%s'", name);
    else if (!(kinds >> attr->kind & 1))
        op_error(ir->context, own, "has no %s for '%s'", wanted, name);
    return failed(ir->context) ? NULL : attr;
}

const char *smelt_ir_attribute(SmeltIr *ir, SmeltIrOp *op, const char *name)
{
    API_ENTER(ir, NULL);
    const Attr *attr = find_attribute(ir, op, name, ~0U, "");
    const char *text = attr ? attr_text(ir->context, attr) : NULL;
    return failed(ir->context) ? NULL : text;
}

const char *smelt_ir_attribute_string(SmeltIr *ir, SmeltIrOp *op, const char *name, size_t *size)
{
    API_ENTER(ir, NULL);
    const Attr *attr = find_attribute(ir, op, name, 1 << ATTR_STRING | 1 << ATTR_SYMBOL, "string");
    if (size)
        *size = attr ? attr->text.size : 0;
    return attr ? attr->text.data : NULL;
}

const int64_t *smelt_ir_attribute_integers(SmeltIr *ir, SmeltIrOp *op, const char *name, size_t *count)
{
    static const int64_t none;
    if (count)
        *count = 0;
    API_ENTER(ir, NULL);
    const Attr *attr =
        find_attribute(ir, op, name, 1 << ATTR_INTS | 1 << ATTR_INT | 1 << ATTR_BOOL, "integers");
    if (!attr || !api_given(ir, count, "place for the count"))
        return NULL;
    *count = attr->kind == ATTR_INTS ? (size_t)attr->ints.count : 1;
    return attr->kind != ATTR_INTS ? &attr->integer : *count ? attr->ints.items : &none;
}

bool smelt_ir_attribute_float(SmeltIr *ir, SmeltIrOp *op, const char *name, double *value)
{
    API_ENTER(ir, false);
    const Attr *attr = find_attribute(ir, op, name, 1 << ATTR_FLOAT, "float");
    if (!attr || !api_given(ir, value, "place for the value"))
        return false;
    *value = attr->real;
    return true;
}

SmeltIrOp *smelt_ir_producer(SmeltIr *ir, SmeltIrValue *value)
{
    API_ENTER(ir, NULL);
    const Value *own = api_value(ir, value);
    if (own && !own->producer)
        api_error(ir, "the value is an argument, which no op produces");
    return own ? api_op_handle(ir, own->producer) : NULL;
}

int64_t smelt_ir_use_count(SmeltIr *ir, SmeltIrValue *value)
{
    API_ENTER(ir, -1);
    const Value *own = api_value(ir, value);
    if (!own)
        return -1;
    int64_t count = 0;
    FOR_EACH_USE(use, own)
        count++;
    return count;
}

const char *smelt_ir_type(SmeltIr *ir, SmeltIrValue *value)
{
    API_ENTER(ir, NULL);
    const Value *own = api_value(ir, value);
    return own ? own->type->text : NULL;
}

const char *smelt_ir_dtype(SmeltIr *ir, SmeltIrValue *value)
{
    API_ENTER(ir, NULL);
    const Value *own = api_value(ir, value);
    if (own && own->type->element == ELEMENT_OPAQUE)
        api_error(ir, "%s holds no numbers", own->type->text);
    return own && !failed(ir->context) ? element_info[own->type->element].numpy_name : NULL;
}

const int64_t *smelt_ir_shape(SmeltIr *ir, SmeltIrValue *value, size_t *rank)
{
    if (rank)
        *rank = 0;
    API_ENTER(ir, NULL);
    const Value *own = api_value(ir, value);
    if (!own || !api_given(ir, rank, "place for the rank"))
        return NULL;
    if (!own->type->is_tensor || value_rank(own) == UNRANKED) {
        api_error(ir, "%s has no known rank", own->type->text);
        return NULL;
    }
    *rank = (size_t)value_rank(own);
    return own->type->shape.dims;
}

const void *smelt_ir_constant(SmeltIr *ir, SmeltIrValue *value, size_t *size)
{
    if (size)
        *size = 0;
    API_ENTER(ir, NULL);
    Value *own = api_value(ir, value);
    if (!own || !api_given(ir, size, "place for the size"))
        return NULL;
    const Constant *constant =
        value_constant(own) ? value_constant(own) : nn_known_constant(ir->context, own);
    if (!constant) {
        api_error(ir, "the value is not a constant");
        return NULL;
    }
    constant_close(ir->context, &ir->open_constant);
    ir->open_constant = constant_open(ir->context, constant);
    if (failed(ir->context))
        return NULL;
    *size = type_bytes(constant->type);
    return *size ? ir->open_constant.tensor.data : "";
}
