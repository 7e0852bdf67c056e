#include "compiler/nn/einsum.h"

#include "compiler/nn/shape/check.h"

/* The letters of one term, and the number of them before its ellipsis, or -1. */
typedef struct {
    Shape letters;
    int ellipsis;
} Term;

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool is_letter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

static Term read_term(const char **cursor)
{
    Term term = {.ellipsis = -1};
    for (;;) {
        *cursor = skip_spaces(*cursor);
        if (is_letter(**cursor)) {
            shape_append(&term.letters, *(*cursor)++);
        } else if (term.ellipsis < 0 && strncmp(*cursor, "...", 3) == 0) {
            term.ellipsis = term.letters.rank;
            *cursor += 3;
        } else {
            return term;
        }
    }
}

static Shape spell_out(const Term *term, int ellipsis_rank)
{
    if (term->letters.rank > MAX_RANK)
        return term->letters;
    Shape labels = {0};
    for (int i = 0; i <= term->letters.rank; i++) {
        for (int left = i == term->ellipsis ? ellipsis_rank : 0; left > 0; left--)
            shape_append(&labels, MAX_RANK - left);
        if (i < term->letters.rank)
            shape_append(&labels, term->letters.dims[i]);
    }
    return labels;
}

static bool note_sizes(Context *context, const Op *op, int operand, Einsum *einsum)
{
    const Type *type = operand_type(op, operand);
    const Shape *labels = &einsum->inputs[operand];
    for (int axis = 0; axis < labels->rank; axis++) {
        int64_t size = type->shape.dims[axis];
        bool agrees = true;
        for (int other = 0; other < labels->rank; other++)
            if (labels->dims[other] == labels->dims[axis])
                agrees = agrees && size_merge(&size, type->shape.dims[other]);
        if (!agrees || !size_broadcast(&einsum->sizes[labels->dims[axis]], size))
            return op_error(context, op, "has another size for the label of axis %d of %s", axis, type->text);
    }
    return true;
}

static bool check_output(Context *context, const Op *op, const Shape *output, const int *uses)
{
    if (output->rank > MAX_RANK)
        return op_error(context, op, "has an output of more than %d axes", MAX_RANK);
    for (int axis = 0; axis < output->rank; axis++) {
        int label = (int)output->dims[axis];
        if (!uses[label])
            return op_error(context, op, "has the label '%c' in its output but in no input", label);
        if (ints_contain((Ints){output->dims, axis}, label))
            return op_error(context, op, "has the label '%c' twice in its output", label);
    }
    return true;
}

static Term implicit_output(const int *uses)
{
    Term term = {.ellipsis = 0};
    for (int label = 'A'; label < EINSUM_LABEL_COUNT; label++)
        if (uses[label] == 1)
            shape_append(&term.letters, label);
    return term;
}

bool einsum_parse(Context *context, const Op *op, Einsum *einsum)
{
    const char *equation = op_string(op, "equation"), *cursor = equation;
    int uses[EINSUM_LABEL_COUNT] = {0}, widest_ellipsis = 0;
    einsum->inputs = NEW_ARRAY(context->arena, Shape, op->operand_count);
    for (int label = 0; label < EINSUM_LABEL_COUNT; label++)
        einsum->sizes[label] = 1;

    for (int i = 0; i < op->operand_count; i++) {
        if (i > 0 && *cursor++ != ',')
            return op_error(context, op, "needs a term for each of its %d operands in \"%s\"",
                            op->operand_count, equation);
        Term term = read_term(&cursor);
        int left_over = value_rank(op->operands[i]) - term.letters.rank;
        if (left_over < 0 || (left_over > 0 && term.ellipsis < 0))
            return op_error(context, op, "has %d labels in \"%s\" for %s", term.letters.rank, equation,
                            operand_type(op, i)->text);
        widest_ellipsis = left_over > widest_ellipsis ? left_over : widest_ellipsis;
        einsum->inputs[i] = spell_out(&term, left_over);
        for (int axis = 0; axis < einsum->inputs[i].rank; axis++)
            uses[einsum->inputs[i].dims[axis]]++;
        if (!note_sizes(context, op, i, einsum))
            return false;
    }

    bool has_arrow = strncmp(cursor, "->", 2) == 0;
    cursor += has_arrow ? 2 : 0;
    Term output = has_arrow ? read_term(&cursor) : implicit_output(uses);
    if (*cursor)
        return op_error(context, op, "cannot read \"%s\" at the end of \"%s\"", cursor, equation);
    einsum->output = spell_out(&output, widest_ellipsis);
    return check_output(context, op, &einsum->output, uses);
}
