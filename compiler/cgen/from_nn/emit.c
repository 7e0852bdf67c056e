#include "compiler/cgen/from_nn/lower.h"
#include "compiler/nn/window.h"

Value *cgen_emit(Builder *b, CgenOp code, Values operands, Attrs attributes, const Type *type)
{
    return build_typed(b, &cgen_ops[code], operands, attributes, &type, 1)->results[0];
}

Value *cgen_constant(Builder *b, const Constant *constant)
{
    return cgen_emit(b, CGEN_CONSTANT, NO_VALUES, ATTRS({"value", attr_constant(b->context, constant)}),
                     constant->type);
}

Value *cgen_view(Builder *b, Value *x, Shape shape)
{
    const Type *type = type_with_shape(b->context, x->type, shape);
    x = view_root(x);
    return x->type == type ? x : cgen_emit(b, CGEN_VIEW, VALUES(x), NO_ATTRS, type);
}

Value *cgen_fill(Builder *b, const Type *type, double number)
{
    Loop loop = loop_over(&type->shape);
    Body body = loop_begin(b, &loop, type);
    return loop_finish(&body, body_number(&body, type->element, number));
}

Value *cgen_rearrange(Builder *b, Value *x, Access access, Shape shape)
{
    Loop loop = loop_over(&shape);
    if (loop_is_in_order(&loop, &access, x->type))
        return cgen_view(b, x, shape);
    loop_read(b->context, &loop, x, access);
    Body body = loop_begin(b, &loop, type_tensor(b->context, x->type->element, shape));
    return loop_finish(&body, body.elements[0]);
}

Value *cgen_cast(Builder *b, Value *x, Element element)
{
    const Type *type = type_with_element(b->context, x->type, element);
    if (x->type->element == element)
        return x;
    if (!type_count(type))
        return cgen_emit(b, CGEN_ALLOCATE, NO_VALUES, NO_ATTRS, type);
    Loop loop = loop_over(&type->shape);
    loop_read(b->context, &loop, x, loop.write);
    Body body = loop_begin(b, &loop, type);
    return loop_finish(&body, body_apply(&body, NN_CAST, VALUES(body.elements[0]), element));
}

const Attr *cgen_kernel(Context *context, const char *name, Element element)
{
    Element stored = element == ELEMENT_BOOL ? ELEMENT_U8 : element_is_half(element) ? ELEMENT_U16 : element;
    return attr_string(context, string_format(context->arena, "%s_%s", name, element_info[stored].name));
}

static Window window_with_pads(const Op *op)
{
    bool is_transposed = nn_is(op, NN_CONV_TRANSPOSE); /* its windows lie on its result */
    Window window =
        window_of(op, is_transposed || nn_is(op, NN_CONV) ? op->operands[CONV_FILTER]->type : NULL);
    const Type *image = is_transposed ? op->results[0]->type : op->operands[0]->type;
    Window padded = window;
    for (int axis = 0; axis < window.rank; axis++)
        window_pads(&window, axis, type_dim(image, axis + 1), &padded.axes[axis].before,
                    &padded.axes[axis].after);
    return padded;
}

const Attr *cgen_window(Context *context, const Op *op, int64_t groups, int64_t inputs, int64_t outputs)
{
    const Type *image = op->operands[0]->type, *result = op->results[0]->type;
    Window window = nn_is(op, NN_DENSE) ? (Window){0} : window_with_pads(op);
    int64_t batches = shape_product(&image->shape, 0, image->shape.rank - window.rank - 1);
    int64_t numbers[WINDOW_NUMBERS] = {batches, groups, inputs, outputs};
    for (int place = 0; place < MAX_SPATIAL_RANK; place++) {
        int axis = place - (MAX_SPATIAL_RANK - window.rank);
        WindowAxis along = axis < 0 ? (WindowAxis){.size = 1, .stride = 1, .dilation = 1} : window.axes[axis];
        int64_t entries[WINDOW_LISTS] = {axis < 0 ? 1 : type_dim(image, axis + 1),
                                         axis < 0 ? 1 : type_dim(result, axis + 1),
                                         along.size,
                                         along.stride,
                                         along.dilation,
                                         along.before};
        for (int list = 0; list < WINDOW_LISTS; list++)
            numbers[WINDOW_COUNTS + list * MAX_SPATIAL_RANK + place] = entries[list];
    }
    return attr_ints(context, (Ints){numbers, WINDOW_NUMBERS});
}

bool cgen_is_pointwise(const Op *conv)
{
    Window window = window_with_pads(conv);
    for (int axis = 0; axis < window.rank; axis++) {
        const WindowAxis *along = &window.axes[axis];
        if (along->size != 1 || along->stride != 1 || along->before || along->after)
            return false;
    }
    return op_int(conv, "groups") == 1;
}
