/* The custom forms of StableHLO, which MHLO and CHLO share. Each becomes the op that its generic form gives.
 */
#include "compiler/ir/literal.h"
#include "compiler/ir/op_parser.h"
#include "compiler/stablehlo/dialect.h"

typedef VECTOR(NamedAttr) AttrList;

static void add(Parser *p, AttrList *list, const char *name, const Attr *value)
{
    PUSH(p->context->arena, *list, (NamedAttr){name, value});
}

static Attrs attrs_of(const AttrList *list)
{
    return (Attrs){list->items, (int)list->count};
}

static bool expect_keyword(Parser *p, const char *word)
{
    return scan_keyword(p, word) || scan_error(p, p->next, "expected '%s'", word);
}

/* A list of integers or bools. Lists within it are joined. */
static Ints parse_numbers(Parser *p)
{
    VECTOR(int64_t) numbers = {0};
    scan_descend(p);
    FOR_EACH_ITEM(p, "[", "]") {
        int64_t number = 0;
        Ints part = {&number, 1};
        if (scan_peek(p) == '[')
            part = parse_numbers(p);
        else if (!scan_keyword(p, "false"))
            number = scan_keyword(p, "true") ? 1 : scan_integer(p);
        for (int i = 0; i < part.count; i++)
            PUSH(p->context->arena, numbers, part.items[i]);
    }
    p->depth--;
    return (Ints){numbers.items, (int)numbers.count};
}

static const Attr *parse_enum(Parser *p, const char *kind)
{
    return hlo_enum(p->context, kind, scan_name(p));
}

static const Attr *parse_precisions(Parser *p)
{
    VECTOR(const Attr *) items = {0};
    FOR_EACH_ITEM(p, "[", "]")
        PUSH(p->context->arena, items, parse_enum(p, "precision"));
    return attr_array(p->context, items.items, (int)items.count);
}

/* e8m7 */
static void parse_float_format(Parser *p, AttrList *attrs)
{
    Text whole = scan_identifier(p), rest = whole, exponent = {0};
    int64_t exponent_bits = 0, mantissa_bits = 0;
    if (!text_starts_with(rest, "e") || !text_split(&rest, 'm', &exponent) || !rest.size ||
        !text_to_integer((Text){exponent.data + 1, exponent.size - 1}, &exponent_bits) ||
        !text_to_integer(rest, &mantissa_bits))
        scan_error(p, whole.data, "expected a format such as e8m7");
    add(p, attrs, "exponent_bits", attr_typed_int(p->context, ELEMENT_I32, (int32_t)exponent_bits));
    add(p, attrs, "mantissa_bits", attr_typed_int(p->context, ELEMENT_I32, (int32_t)mantissa_bits));
}

static const char *attribute_name(const OpInfo *info, const char *keyword)
{
    static const struct {
        HloOp op;
        const char *keyword, *name;
    } names[] = {
        {HLO_BROADCAST_IN_DIM, "dims", "broadcast_dimensions"},
        {HLO_BROADCAST, "sizes", "broadcast_sizes"},
        {HLO_TRANSPOSE, "dims", "permutation"},
        {HLO_REVERSE, "dims", "dimensions"},
        {HLO_CONCATENATE, "dim", "dimension"},
        {HLO_GET_DIMENSION_SIZE, "dim", "dimension"},
        {HLO_IOTA, "dim", "iota_dimension"},
        {HLO_DYNAMIC_SLICE, "sizes", "slice_sizes"},
        {HLO_PAD, "low", "edge_padding_low"},
        {HLO_PAD, "high", "edge_padding_high"},
        {HLO_PAD, "interior", "interior_padding"},
        {HLO_CONVOLUTION, "stride", "window_strides"},
        {HLO_CONVOLUTION, "lhs_dilate", "lhs_dilation"},
        {HLO_CONVOLUTION, "rhs_dilate", "rhs_dilation"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].op == hlo_code(info) && string_equal(names[i].keyword, keyword))
            return names[i].name;
    return keyword;
}

/* batching_dims = [0] x [0], contracting_dims = [2] x [1] */
static const Attr *parse_dot_dimensions(Parser *p)
{
    HloField fields[] = {{.name = "lhs_batching_dimensions"},
                         {.name = "rhs_batching_dimensions"},
                         {.name = "lhs_contracting_dimensions"},
                         {.name = "rhs_contracting_dimensions"},
                         {0}};
    for (int first = scan_keyword(p, "batching_dims") ? 0 : 2; first < 4; first += 2) {
        if (first)
            expect_keyword(p, "contracting_dims");
        scan_expect(p, "=");
        fields[first].numbers = parse_numbers(p);
        scan_expect(p, "x");
        fields[first + 1].numbers = parse_numbers(p);
        scan_accept(p, ",");
    }
    return hlo_struct(p->context, "dot", fields);
}

static const Attr *parse_struct_body(Parser *p, const char *kind)
{
    const char *start = p->next;
    scan_balanced(p);
    return attr_opaque(p->context, string_format(p->context->arena, "#stablehlo.%s%.*s", kind,
                                                 failed(p->context) ? 0 : (int)(p->next - start), start));
}

/* keyword = value */
static void parse_setting(Parser *p, const OpInfo *info, AttrList *attrs)
{
    Context *context = p->context;
    const char *keyword = scan_name(p), *name = attribute_name(info, keyword);
    bool is_window = hlo_code(info) == HLO_CONVOLUTION;
    scan_expect(p, "=");
    char first = scan_peek(p);
    const char *start = p->next;
    if (string_equal(keyword, "precision")) {
        add(p, attrs, "precision_config", parse_precisions(p));
    } else if (string_equal(keyword, "format")) {
        parse_float_format(p, attrs);
    } else if (is_window && string_equal(keyword, "pad")) {
        Ints pads = parse_numbers(p);
        if (pads.count % 2)
            scan_error(p, start, "expected two pads for each axis");
        add(p, attrs, "padding", hlo_padding(context, pads));
    } else if (is_window && string_equal(keyword, "reverse")) {
        add(p, attrs, "window_reversal", attr_dense_array(context, ELEMENT_BOOL, parse_numbers(p)));
    } else if (first == '[') {
        add(p, attrs, name, hlo_list(context, parse_numbers(p)));
    } else if (first == '<') {
        add(p, attrs, name, parse_struct_body(p, "dot_algorithm"));
    } else if (first == '-' || ascii_is_digit(first)) {
        add(p, attrs, name, attr_int(context, scan_integer(p)));
    } else {
        add(p, attrs, name, first >= 'A' && first <= 'Z' ? parse_enum(p, keyword) : parse_attribute(p));
    }
}

static void parse_attribute_list(Parser *p, AttrList *list)
{
    Attrs attrs = scan_peek(p) == '{' ? parse_dictionary(p) : NO_ATTRS;
    for (int i = 0; i < attrs.count; i++)
        add(p, list, attrs.items[i].name, attrs.items[i].value);
}

/* {attributes} : types. Where there is no arrow, the last type is also the result's, or for an op with any
 * number of results they all are. */
static Op *parse_ending(OpParser *r, const OpInfo *info, ValueList operands, AttrList *attrs)
{
    Parser *p = r->p;
    Values values = {operands.items, (int)operands.count};
    parse_attribute_list(p, attrs);
    scan_expect(p, ":");
    bool is_bracketed = scan_peek(p) == '(';
    const char *place = p->next;
    TypeList types = is_bracketed ? parse_types(p) : parse_bare_types(p);
    if (scan_accept(p, "->")) {
        match_types(p, place, values, types);
        types = parse_types(p);
    } else if (is_bracketed) {
        scan_expect(p, "->");
    } else if (info->result_count == 1) {
        types = (TypeList){types.items + types.count - 1, 1, 1};
    }
    return op_create(p->context, info, "", values, attrs_of(attrs), types.items, (int)types.count, 0);
}

/* %a, %b, keyword = value, ... */
static Op *parse_plain(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    AttrList attrs = {0};
    if (info->region_count > 0)
        return NULL;
    parse_attribute_list(p, &attrs);
    ValueList operands = parse_bare_uses(r);
    if (hlo_code(info) == HLO_DOT_GENERAL)
        add(p, &attrs, "dot_dimension_numbers", parse_dot_dimensions(p));
    for (bool more = is_identifier_start(scan_peek(p)); more; more = scan_accept(p, ","))
        parse_setting(p, info, &attrs);
    return parse_ending(r, info, operands, &attrs);
}

/* LT, %a, %b, FLOAT */
static Op *parse_compare(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    AttrList attrs = {0};
    add(p, &attrs, "comparison_direction", parse_enum(p, "comparison_direction"));
    scan_expect(p, ",");
    ValueList operands = parse_bare_uses(r);
    if (is_identifier_start(scan_peek(p)))
        add(p, &attrs, "compare_type", parse_enum(p, "comparison_type"));
    return parse_ending(r, info, operands, &attrs);
}

/* %x [0:2, 1:9:2] */
static Op *parse_slice(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    ValueList operands = parse_bare_uses(r);
    Shape starts = {0}, limits = {0}, strides = {0};
    FOR_EACH_ITEM(p, "[", "]") {
        shape_append(&starts, scan_integer(p));
        scan_expect(p, ":");
        shape_append(&limits, scan_integer(p));
        shape_append(&strides, scan_accept(p, ":") ? scan_integer(p) : 1);
    }
    return parse_op_tail(r, info, operands,
                         ATTRS({"start_indices", hlo_list(p->context, ints_of_shape(&starts))},
                               {"limit_indices", hlo_list(p->context, ints_of_shape(&limits))},
                               {"strides", hlo_list(p->context, ints_of_shape(&strides))}),
                         0);
}

/* (%x, %filter) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], ...} */
static Op *parse_convolution(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    AttrList attrs = {0};
    ValueList operands = parse_uses(r);
    Buffer layout = {.arena = p->context->arena};
    buffer_append_string(&layout, "#stablehlo.conv<");
    expect_keyword(p, "dim_numbers");
    static const char *const separators[] = {"=", "x", "->"};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        scan_expect(p, separators[i]);
        scan_peek(p);
        const char *start = p->next;
        scan_balanced(p);
        buffer_format(&layout, "%s%.*s", i ? separators[i] : "",
                      failed(p->context) ? 0 : (int)(p->next - start), start);
    }
    buffer_append_string(&layout, ">");
    add(p, &attrs, "dimension_numbers", attr_opaque(p->context, layout.data));
    if (scan_expect(p, ",") && expect_keyword(p, "window") && scan_expect(p, "="))
        FOR_EACH_ITEM(p, "{", "}")
            parse_setting(p, info, &attrs);
    return parse_op_tail(r, info, operands, attrs_of(&attrs), 0);
}

static void apply_one_op(Parser *p, Op *reduce, const OpInfo *combiner)
{
    Context *context = p->context;
    const Type *scalar = reduce->operands[1]->type;
    Block *body = reduce->regions[0];
    block_add_argument(context, body, scalar);
    block_add_argument(context, body, scalar);
    Builder b = builder_at_end(context, body, "");
    Op *combined = build_typed(&b, combiner, block_arguments(body), NO_ATTRS, &scalar, 1);
    build_typed(&b, &hlo_ops[HLO_RETURN], op_results(combined), NO_ATTRS, NULL, 0);
}

/* reducer(%a0: t, %b0: t) (%a1: u, %b1: u) {...}, whose arguments are a0, a1, b0, b1. */
static void parse_reducer(OpParser *r, Op *reduce)
{
    Parser *p = r->p;
    int count = reduce->operand_count / 2;
    Text *names = NEW_ARRAY(p->context->arena, Text, 2 * count);
    const Type **types = NEW_ARRAY(p->context->arena, const Type *, 2 * count);
    expect_keyword(p, "reducer");
    for (int i = 0; i < 2 * count; i++) {
        int place = i % 2 * count + i / 2;
        scan_expect(p, i % 2 ? "," : "(");
        names[place] = parse_value_name(p);
        scan_expect(p, ":");
        types[place] = parse_type(p);
        parse_location(p);
        if (i % 2)
            scan_expect(p, ")");
    }
    for (int i = 0; i < 2 * count; i++)
        block_add_argument(p->context, reduce->regions[0], types[i]);
    parse_region_with_names(r, reduce->regions[0], names);
}

/* (%x init: %i), ... applies stablehlo.add across dimensions = [1] : types; or no "applies", and a reducer.
 */
static Op *parse_reduce(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    ValueList operands = {0}, initial = {0};
    do {
        scan_expect(p, "(");
        parse_use(r, &operands);
        expect_keyword(p, "init");
        scan_expect(p, ":");
        parse_use(r, &initial);
        scan_expect(p, ")");
    } while (scan_accept(p, ","));
    for (size_t i = 0; i < initial.count; i++)
        PUSH(p->context->arena, operands, initial.items[i]);
    const char *place = p->next, *applied = scan_keyword(p, "applies") ? scan_name(p) : NULL;
    const OpInfo *combiner = applied ? op_info_find(p->context, applied) : NULL;
    if (applied && (hlo_code(combiner) == HLO_OP_COUNT || combiner->region_count || initial.count != 1))
        scan_error(p, place, "'applies' needs one input, and an op such as stablehlo.add");
    expect_keyword(p, "across");
    AttrList attrs = {0};
    parse_setting(p, info, &attrs);
    Op *op = parse_op_tail(r, info, operands, attrs_of(&attrs), 1);
    if (failed(p->context))
        return op;
    if (!applied) {
        parse_reducer(r, op);
        return op;
    }
    apply_one_op(p, op, combiner);
    Block *body = op->regions[0];
    for (int i = 0; i < body->argument_count; i++)
        PUSH(p->context->arena, r->unnumbered, body->arguments[i]);
    PUSH(p->context->arena, r->unnumbered, body->first->results[0]);
    return op;
}

/* (%a = %x, ...) : types cond {...} do {...} */
static Op *parse_while(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    VECTOR(Text) names = {0};
    ValueList operands = {0};
    FOR_EACH_ITEM(p, "(", ")") {
        PUSH(p->context->arena, names, parse_value_name(p));
        scan_expect(p, "=");
        parse_use(r, &operands);
    }
    const char *place = p->next;
    Values values = {operands.items, (int)operands.count};
    TypeList types = scan_accept(p, ":") ? parse_bare_types(p) : (TypeList){0};
    match_types(p, place, values, types);
    Attrs attrs = scan_keyword(p, "attributes") ? parse_dictionary(p) : NO_ATTRS;
    Op *op = op_create(p->context, info, "", values, attrs, types.items, (int)types.count, 2);
    for (int region = 0; region < 2 && expect_keyword(p, region ? "do" : "cond") && !failed(p->context);
         region++) {
        for (size_t i = 0; i < types.count; i++)
            block_add_argument(p->context, op->regions[region], types.items[i]);
        parse_region_with_names(r, op->regions[region], names.items);
    }
    return op;
}

/* "name" %a, %b */
static Op *parse_composite(OpParser *r, const OpInfo *info)
{
    const Attr *name = attr_bytes(r->p->context, scan_string(r->p));
    return parse_op_tail(r, info, parse_bare_uses(r), ATTRS({"name", name}), 0);
}

/* (%x, k = 3) */
static Op *parse_top_k(OpParser *r, const OpInfo *info)
{
    AttrList attrs = {0};
    scan_expect(r->p, "(");
    ValueList operands = parse_bare_uses(r);
    do
        parse_setting(r->p, info, &attrs);
    while (scan_list_next(r->p, ")"));
    return parse_ending(r, info, operands, &attrs);
}

/* @target(%a, %b) */
static Op *parse_custom_call(OpParser *r, const OpInfo *info)
{
    scan_expect(r->p, "@");
    const Attr *target = attr_string(r->p->context, scan_name(r->p));
    return parse_op_tail(r, info, parse_uses(r), ATTRS({"call_target_name", target}), 0);
}

Op *hlo_parse_op(OpParser *r, const OpInfo *info)
{
    static Op *(*const forms[HLO_OP_COUNT + 1])(OpParser * r, const OpInfo *info) = {
#define HLO_OP(id, name, least, most, results, regions, traits, form, ...) [HLO_##id] = (form),
#include "compiler/stablehlo/ops.def"
#undef HLO_OP
        [HLO_OP_COUNT] = parse_plain};
    return forms[hlo_code(info)](r, info);
}
